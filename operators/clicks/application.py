"""Asks the desktop for the name of the program that is being clicked on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

UNKNOWN = "unknown"

if sys.platform == "win32":

    @contextmanager
    def application_finder() -> Iterator[Callable[[], str]]:
        import ctypes

        import psutil

        def find() -> str:
            user, process = ctypes.windll.user32, ctypes.c_ulong()
            user.GetWindowThreadProcessId(user.GetForegroundWindow(), ctypes.byref(process))
            with suppress(psutil.Error):
                return psutil.Process(process.value).name().lower().removesuffix(".exe")
            return UNKNOWN

        yield find

elif sys.platform == "darwin":

    @contextmanager
    def application_finder() -> Iterator[Callable[[], str]]:
        import Quartz

        def find() -> str:
            # NSWorkspace's answer changes only while a run loop turns, and there is none here.
            windows = Quartz.CGWindowListCopyWindowInfo(Quartz.kCGWindowListOptionOnScreenOnly, Quartz.kCGNullWindowID)
            return next((each["kCGWindowOwnerName"] for each in windows if each["kCGWindowLayer"] == 0), UNKNOWN)

        yield find

else:

    @contextmanager
    def application_finder() -> Iterator[Callable[[], str]]:
        from Xlib.display import Display
        from Xlib.error import XError

        def find() -> str:
            window = display.screen().root
            with suppress(XError):  # the click may have closed it
                while window := window.query_pointer().child:
                    if names := window.get_wm_class():
                        return str(names[1])
            return UNKNOWN

        with closing(Display()) as display:
            yield find
