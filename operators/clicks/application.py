"""Asks the desktop which program has the window under a click. It need not be the one in front yet."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

UNKNOWN = "unknown"
Finder = Callable[[int, int], str]

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes
    from pathlib import Path

    QUERY_LIMITED_INFORMATION, MAX_PATH_CHARACTERS = 0x1000, 32767

    @contextmanager
    def application_finder() -> Iterator[Finder]:
        user, kernel = ctypes.WinDLL("user32"), ctypes.WinDLL("kernel32")
        user.WindowFromPoint.restype = kernel.OpenProcess.restype = ctypes.c_void_p

        def find(x_px: int, y_px: int) -> str:
            window, number = wintypes.HWND(user.WindowFromPoint(wintypes.POINT(x_px, y_px))), wintypes.DWORD()
            user.GetWindowThreadProcessId(window, ctypes.byref(number))
            process = wintypes.HANDLE(kernel.OpenProcess(QUERY_LIMITED_INFORMATION, False, number))
            path, length = ctypes.create_unicode_buffer(MAX_PATH_CHARACTERS), wintypes.DWORD(MAX_PATH_CHARACTERS)
            kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(length))
            kernel.CloseHandle(process)
            return Path(path.value).stem.lower() or UNKNOWN

        yield find

elif sys.platform == "darwin":

    @contextmanager
    def application_finder() -> Iterator[Finder]:
        import Quartz

        def find(x_px: int, y_px: int) -> str:
            # The list runs from front to back. Above layer 0 lie see-through windows, such as the Dock's.
            for each in Quartz.CGWindowListCopyWindowInfo(
                Quartz.kCGWindowListOptionOnScreenOnly, Quartz.kCGNullWindowID
            ):
                left, top, width, height = (each["kCGWindowBounds"][key] for key in ("X", "Y", "Width", "Height"))
                if each["kCGWindowLayer"] == 0 and 0 <= x_px - left < width and 0 <= y_px - top < height:
                    return str(each.get("kCGWindowOwnerName", UNKNOWN))
            return UNKNOWN

        yield find

else:

    @contextmanager
    def application_finder() -> Iterator[Finder]:
        from Xlib.display import Display
        from Xlib.error import XError

        def find(*_: int) -> str:
            window = display.screen().root
            with suppress(XError):  # the click may have closed it
                while window := window.query_pointer().child:
                    if names := window.get_wm_class():
                        return str(names[1])
            return UNKNOWN

        with closing(Display()) as display:
            yield find
