"""A full-screen program with one 24-pixel button. It reads the button's place, and prints whether a click hit it."""

import sys
import tkinter as tk

root = tk.Tk()
root.attributes("-fullscreen", True)
tk.Label(root, text="Nothing here is to be clicked. " * 400, wraplength=1900, background="white").pack(fill="both")
button = tk.Button(root, background="#00ff00", activebackground="#00ff00", borderwidth=0, highlightthickness=0)
button.configure(command=lambda: print("hit", flush=True))
root.bind("<ButtonRelease>", lambda event: event.widget is button or print("miss", flush=True))


def move(*_):
    x_px, y_px = map(int, sys.stdin.readline().split() or sys.exit())
    button.place(x=x_px, y=y_px, width=24, height=24, anchor="center")
    root.update()
    root.winfo_pointerxy()
    print("placed", flush=True)


root.wait_visibility()
root.tk.createfilehandler(sys.stdin, tk.READABLE, move)
root.mainloop()
