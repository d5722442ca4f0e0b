"""A person's fingers and another program's window, on Xvfb or on Windows."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

WINDOWS_CODES = {"space": 0x20, "Escape": 0x1B, "Return": 0x0D}
# It takes the focus, and gives it back when its input closes.
X_WINDOW = """
import ctypes, sys
import pyglet
pyglet.options["shadow_window"] = False
from pyglet.libs.x11 import xlib
display, before = xlib.XOpenDisplay(None), xlib.Window()
xlib.XGetInputFocus(display, ctypes.byref(before), ctypes.byref(ctypes.c_int()))
window = xlib.XCreateSimpleWindow(display, xlib.XDefaultRootWindow(display), 0, 0, 50, 50, 0, 0, 0)
xlib.XMapWindow(display, window)
for focus in (window, before):
    xlib.XSetInputFocus(display, focus, 0, 0)
    xlib.XSync(display, False)
    print(flush=True)
    sys.stdin.read()
"""
WINDOWS_WINDOW = """
import os, sys, threading, time, win32con, win32gui
before, closed = win32gui.GetForegroundWindow(), threading.Thread(target=os.read, args=[0, 1])
window = win32gui.CreateWindow("EDIT", "", win32con.WS_POPUP | win32con.WS_VISIBLE, 0, 0, 50, 50, 0, 0, 0, None)
win32gui.SetForegroundWindow(window)
print(flush=True)
closed.start()
while closed.is_alive():
    win32gui.PumpWaitingMessages()
    time.sleep(0.01)
win32gui.SetForegroundWindow(before)
"""


def press(display, *keys, seconds=0.06):
    """Press keys, by xdotool's names, and hold each for so many seconds."""
    if sys.platform == "win32":
        import win32api

        for code in (WINDOWS_CODES.get(key) or ord(key.upper()) for key in keys):
            for flags in (0, 2):  # down, up
                win32api.keybd_event(code, win32api.MapVirtualKey(code, 0), flags)
                time.sleep(seconds)
    else:
        wait = ("sleep", str(seconds))
        steps = [word for key in keys for word in ("keydown", key, *wait, "keyup", key, *wait)]
        subprocess.run(["xdotool", *steps], env=os.environ | {"DISPLAY": display}, check=True)


@contextmanager
def other_window(display):
    """Let another program have the focus, as after a click on the browser."""
    command = [sys.executable, "-c", WINDOWS_WINDOW if sys.platform == "win32" else X_WINDOW]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"DISPLAY": display}, **pipes) as window:
        assert window.stdout.readline()
        yield
        window.communicate()
