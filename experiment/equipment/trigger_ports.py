"""Hardware triggers: one raw byte at the flip, on a serial or a parallel port."""

import ctypes
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

import serial

from study.errors import InputError
from study.settings.session import TriggerSettings

PULSE_SECONDS = 0.008  # two samples at 256 Hz
WALK_SECONDS = 0.02


class TriggerPorts:
    """The ports that the settings name, which may be none. Sending never waits, and never raises."""

    def __init__(self, settings: TriggerSettings) -> None:
        self.names = [name for name in (settings.serial_port, settings.parallel_port) if name]
        self.error: OSError | None = None
        self._reset = settings.reset
        self._raised_at: float | None = None
        self._open_ports = ExitStack()
        self._writers: list[Callable[[int], object]] = []
        if settings.parallel_port:
            self._writers.append(_open_parallel(settings.parallel_port))
        if settings.serial_port:
            port = self._open_ports.enter_context(_open_serial(settings.serial_port, settings.baud_rate))
            self._writers.append(lambda code: port.write(bytes([code])))

    def send(self, code: int, now: float) -> None:
        self._write(code)
        self._raised_at = now

    def end_pulse(self, now: float) -> None:
        """Lower the lines once they have been up for long enough. Call this on every frame."""
        if self._raised_at is not None and now - self._raised_at >= PULSE_SECONDS:
            self._lower()

    def walk_bits(self) -> None:
        """Send 1, 2, 4, ... 128, so that a dead line shows in the recording program."""
        for bit in range(8 if self.names else 0):
            self._write(1 << bit)
            time.sleep(WALK_SECONDS)
            self._lower()
            time.sleep(WALK_SECONDS)

    def failure(self) -> InputError | None:
        """Return the error to stop with, once a trigger could not be sent."""
        if self.error is None:
            return None
        return InputError(f"No trigger could be sent on {' or '.join(self.names)} ({self.error}). Check its cable.")

    def close(self) -> None:
        if self._raised_at is not None:
            self._lower()
        self._open_ports.close()

    def _lower(self) -> None:
        self._raised_at = None
        if self._reset:
            self._write(0)

    def _write(self, code: int) -> None:
        try:
            for write in self._writers:
                write(code)
        except OSError as error:
            self.error = error


def _open_serial(name: str, baud_rate: int) -> serial.Serial:
    try:
        # With a timeout of 0, pyserial tries for ever on a port that takes no more.
        return serial.Serial(name, baud_rate, write_timeout=0.1, exclusive=True)
    except (OSError, ValueError) as error:
        from serial.tools.list_ports import comports

        present = ", ".join(port.device for port in comports()) or "none"
        raise InputError(
            f'triggers.serial_port "{name}" cannot be opened ({error}). '
            f"Plug the box in and close any program that uses it. Ports on this computer: {present}."
        ) from None


def _open_parallel(address: str) -> Callable[[int], object]:
    from psychopy import parallel

    # From Python 3.12 on, PsychoPy does not notice that the driver is missing.
    if parallel.ParallelPort is None or (sys.platform == "win32" and not hasattr(ctypes.windll, "inpoutx64")):
        raise InputError(
            f'triggers.parallel_port "{address}" needs a driver, and none was found. Install InpOut32, and put its '
            r"inpoutx64.dll in C:\Windows\System32: 64-bit Python cannot use inpout32.dll."
        )
    try:
        port = parallel.ParallelPort(address=int(address, 16) if address.lower().startswith("0x") else address)
        port.setData(0)
    except Exception as error:  # each of PsychoPy's drivers fails in its own way
        raise InputError(
            f'triggers.parallel_port "{address}" cannot be opened ({error}). '
            "Check the address, and install the driver: InpOut32 with inpoutx64.dll on Windows, ppdev on Linux."
        ) from None
    return port.setData
