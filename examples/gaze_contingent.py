"""A saccade task. A trial starts when the person looks at the cross, and ends when they reach the dot.

Start gazepipe first. The markers end up in session.events.csv.

    gazepipe run webcam --input 0 --profile me.json --output session.csv \
        --publish tcp://127.0.0.1:5577 --markers tcp://127.0.0.1:5579
"""

import argparse
import math
import random
import time
import tkinter as tk

import msgpack
import zmq

parser = argparse.ArgumentParser()
parser.add_argument("--gaze", default="tcp://127.0.0.1:5577")
parser.add_argument("--markers", default="tcp://127.0.0.1:5579")
parser.add_argument("--trials", type=int, default=10)
arguments = parser.parse_args()

context = zmq.Context()
gaze, markers = context.socket(zmq.SUB), context.socket(zmq.PUSH)
gaze.connect(arguments.gaze)
gaze.subscribe(b"gaze")
markers.connect(arguments.markers)

window = tk.Tk()
width, height = window.winfo_screenwidth(), window.winfo_screenheight()
window.geometry(f"{width}x{height}+0+0")
window.attributes("-fullscreen", True)
window.bind("<Escape>", lambda _: window.destroy())
label = tk.Label(window, font=("Helvetica", 48), background="grey50")
window.configure(background="grey50")


def show(symbol: str, x: float, marker: str) -> float:
    """Returns when it appeared."""
    label.configure(text=symbol)
    label.place(relx=x, rely=0.5, anchor="center")
    window.update()
    markers.send(msgpack.packb({"label": marker, "unix_time": (shown := time.time())}))
    return shown


def await_look(x: float, after: float, hold_s: float) -> float:
    """Returns when the look began, by the time of capture."""
    since = None
    while True:
        window.update()
        if not gaze.poll(10):
            continue
        point = msgpack.unpackb(gaze.recv_multipart()[1])
        if not point["valid"] or point["unix_time"] < after or math.dist((point["x"], point["y"]), (x, 0.5)) > 0.1:
            since = None
        elif point["unix_time"] - (since := since or point["unix_time"]) >= hold_s:
            return since


for trial in range(1, arguments.trials + 1):
    await_look(0.5, show("+", 0.5, f"cross {trial}"), hold_s=0.3)
    side, x = random.choice([("left", 0.2), ("right", 0.8)])
    shown = show("●", x, f"dot {trial} {side}")
    print(f"{trial} {side} {(await_look(x, shown, hold_s=0.06) - shown) * 1000:.0f} ms", flush=True)
markers.close(linger=1000)
context.destroy()
