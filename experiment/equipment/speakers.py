"""The sound card, which starts a sound at a given time and says when it really did. Times are on LSL's clock."""

import io
import statistics
import time
from contextlib import redirect_stdout
from typing import Any, Protocol

import numpy as np
from pylsl import local_clock

from study.arrays import Samples
from study.errors import InputError, first_few

LEAD_SECONDS = 0.1
BUFFER_SECONDS = 0.03  # sounds are scheduled, so a buffer that rides out a busy moment costs no accuracy
RATE = 48000
PLAYBACK, LOW_LATENCY, KEEP_RUNNING, ABORT = 1, 1, 1, 2
TRIES, WAKING_SECONDS, LATE_SECONDS = 3, 4.0, 0.002


class Speaker(Protocol):
    rate: int

    def check(self) -> str:
        """Refuse a device that cannot start on time, and return a few words on it."""

    def fill(self, samples: Samples) -> None:
        """Take the next sound, as samples x 2, once the last one has ended."""

    def play_at(self, when: float) -> None: ...

    def is_playing(self) -> bool:
        """Say whether a sound is playing or waiting to."""

    def onset(self) -> float | None:
        """Return when the latest sound began, or None if it has not."""

    def close(self) -> None: ...


class SoundCard:
    """A device opened through Psychtoolbox's PsychPortAudio, as PsychoPy's own `ptb` sounds are."""

    def __init__(self, name: str | None) -> None:
        try:
            from psychtoolbox import GetSecs, PsychPortAudio

            self._call, self._its_clock, self._offset = PsychPortAudio, GetSecs, 0.0
            self._call("Verbosity", 0)
            with redirect_stdout(io.StringIO()):  # where there is no device, it prints its whole usage
                outputs = [device for device in self._call("GetDevices") if device["NrOutputChannels"]]
            if not outputs:
                raise InputError("This computer has no sound card, and the plan has sounds. Connect one.")
            index: object = [] if name is None else _device_named(name, outputs)
            self._handle = self._call("Open", index, PLAYBACK, LOW_LATENCY, [], 2, [], BUFFER_SECONDS)
            self._call("RunMode", self._handle, KEEP_RUNNING)
        except InputError:
            raise
        except Exception as error:  # Psychtoolbox raises nothing more specific
            raise InputError(
                f"The sound card could not be opened ({str(error).strip()}). Connect it, close other programs that "
                "use it, and check sound.device."
            ) from None
        status = self._status()
        self.rate = round(status["SampleRate"])
        devices = {device["DeviceIndex"]: device["DeviceName"] for device in outputs}
        self._name = devices.get(status["OutDeviceIndex"], "the default device")

    def check(self) -> str:
        delays = [self._delay_of_silence() for _ in range(1 + TRIES)][1:]  # the first wakes the device
        if (delay := statistics.median(delays)) > LATE_SECONDS:
            raise InputError(
                f'Sounds on "{self._name}" start {1000 * delay:.0f} ms late. Use a wired sound card, not Bluetooth, '
                "and name it in sound.device."
            )
        return f'on "{self._name}" at {self.rate} Hz'

    def fill(self, samples: Samples) -> None:
        self._call("FillBuffer", self._handle, samples)

    def play_at(self, when: float) -> None:
        # The two clocks drift apart, so their offset is taken anew each time.
        before, its_time, after = min(
            ((local_clock(), self._its_clock(), local_clock()) for _ in range(3)), key=lambda times: times[2] - times[0]
        )
        self._offset = its_time - (before + after) / 2
        self._call("Start", self._handle, 1, when + self._offset, 0)

    def is_playing(self) -> bool:
        return bool(self._status()["State"])

    def onset(self) -> float | None:
        return float(began - self._offset) if (began := self._status()["StartTime"]) else None

    def close(self) -> None:
        self._call("Stop", self._handle, ABORT, 0)
        self._call("Close", self._handle)

    def _status(self) -> Any:
        return self._call("GetStatus", self._handle)

    def _delay_of_silence(self) -> float:
        self.fill(np.zeros((self.rate // 100, 2), np.float32))
        self.play_at(when := local_clock() + LEAD_SECONDS)
        while (onset := self.onset()) is None or self.is_playing():
            if local_clock() > when + WAKING_SECONDS:
                raise InputError(f'"{self._name}" plays no sound. Connect it again, or name another in sound.device.')
            time.sleep(0.005)
        return onset - when


class SilentSpeaker:
    """Stands in for the sound card in a simulated session on a computer that has none."""

    rate = RATE

    def __init__(self) -> None:
        self._onset: float | None = None

    def check(self) -> str:
        return "which this simulated session does not play, since no sound card could be opened"

    def fill(self, samples: Samples) -> None:
        pass

    def play_at(self, when: float) -> None:
        self._onset = when

    def is_playing(self) -> bool:
        return False

    def onset(self) -> float | None:
        return self._onset

    def close(self) -> None:
        pass


def open_speaker(name: str | None, *, optional: bool) -> Speaker:
    try:
        return SoundCard(name)
    except InputError:
        if optional:
            return SilentSpeaker()
        raise


def _device_named(name: str, outputs: list[dict[str, Any]]) -> int:
    """Return a device's index. Windows lists each under several interfaces, of which only WASAPI keeps time."""
    outputs = [device for device in outputs if "WASAPI" in device["HostAudioAPIName"]] or outputs
    fitting = [device for device in outputs if name.casefold() == device["DeviceName"].casefold()]
    fitting = fitting or [device for device in outputs if name.casefold() in device["DeviceName"].casefold()]
    if len(fitting) != 1:
        names = first_few(f'"{device["DeviceName"]}"' for device in fitting or outputs)
        fit = "several sound cards" if fitting else "no sound card"
        raise InputError(f'sound.device "{name}" fits {fit}. Write one of: {names}.')
    return int(fitting[0]["DeviceIndex"])
