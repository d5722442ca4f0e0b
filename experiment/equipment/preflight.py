"""The checks before a session. Each returns what it found, or raises an InputError that says what to do."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pylsl import StreamInfo, cf_double64

from experiment.equipment.eeg_check import examine
from experiment.equipment.speakers import Speaker
from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.commands import OPERATOR_KEYS
from experiment.presentation.stimuli.stimulus import Stimulus
from experiment.presentation.texts import has_texts
from experiment.processes.activity import Finding
from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import eeg_streams, only_stream
from experiment.streams.layout import DescriptionError
from experiment.streams.lsl_config import lab_config_path
from study.errors import InputError
from study.plans import Cue
from study.settings import Settings
from study.trials import Trials

if TYPE_CHECKING:
    from experiment.presentation.keys import Keys
    from experiment.presentation.screen import Screen

PROBE_STREAM = "n400lab-probe"
BREAK_ALLOWANCE = 1.5
BYTES_A_TRIAL = 2000
KEY_SECONDS, VIRTUAL_KEY_SECONDS = 20.0, 2.0


@dataclass
class Preflight:
    """What the checks have found: lines for the operator, and `facts` for the log."""

    settings: Settings
    listed_bad: Sequence[str] = ()
    """The channels that the settings list as bad for this session's subject."""
    report: Callable[[Finding], object] = str
    """It hears each finding at once, and the fault that ends the checks too."""
    findings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    amplifier: Amplifier | None = None
    eeg_bytes_a_second: float = 0.0
    _faults: list[InputError] = field(default_factory=list)
    _echo: Future[bool] | None = None
    _streams: Future[list[StreamInfo]] | None = None

    @contextmanager
    def checking(self, name: str, *, go_on: bool = False) -> Iterator[None]:
        """Report a fault in this block as a finding of that name. With `go_on`, it is kept for `require_sound`."""
        try:
            yield
        except InputError as error:
            self.report(Finding(name=name, text=error.args[0], passed=False))
            if not go_on:
                raise
            self._faults.append(error)

    def require_sound(self) -> None:
        """Raise all the faults so far as one error, so that they can be mended in one go."""
        if self._faults:
            raise InputError("\n\n".join(fault.args[0] for fault in self._faults))

    def search(self, *, for_eeg: bool) -> None:
        """Begin the searches of `check_lsl` and `check_eeg`. They only wait, so other work can go on meanwhile."""
        threads = ThreadPoolExecutor(2)
        self._echo = threads.submit(_hears_itself)
        if for_eeg and self.settings.recording.source != "none":
            self._streams = threads.submit(eeg_streams, self.settings.recording)
        threads.shutdown(wait=False)

    def check_lsl(self) -> None:
        if self._echo.result() if self._echo else _hears_itself():
            own = f" and the settings in {path}" if (path := lab_config_path()) else ""
            return self._found("LSL", f"working, with the scope {self.settings.lsl.scope}{own}")
        raise InputError(
            "LSL cannot reach a stream on this very computer. Let Python through the firewall on UDP 16571 and "
            "TCP and UDP 16572-16700, and close LSL programs that you do not need."
        )

    def check_eeg(self) -> None:
        """Choose the amplifier's stream and listen to it. An external recorder needs none, unless one is named."""
        recording = self.settings.recording
        if recording.source == "none":
            return self._found("EEG", "none is recorded")
        streams = self._streams.result() if self._streams else eeg_streams(recording)
        optional = recording.source == "external" and not recording.stream
        try:
            stream = only_stream(streams, recording)
            self.amplifier, finding, early_by = examine(stream, self.settings, self.listed_bad)
        except InputError as error:
            if not optional:
                raise
            # Names and units can be mended afterwards, but a dead signal or wrong stamps would be in the file.
            if len(streams) == 1 and not isinstance(error, DescriptionError):
                raise InputError(f"{error} If this is not the EEG that you record, close its program.") from None
            return self._found("EEG", f"another program records it, and none is shown live. {error if streams else ''}")
        channels, rate = stream.channel_count(), stream.nominal_srate()
        self.eeg_bytes_a_second = rate * (9 + channels * (8 if stream.channel_format() == cf_double64 else 4))
        self._found("EEG", finding)
        display, sound = self.settings.display, self.settings.sound
        if early_by and sound.lsl_lag is None:
            self.settings = self.settings.replaced("sound", lsl_lag=sound.lag - early_by)
        if early_by and display.lsl_lag is None and not display.photodiode_channel:
            self._set_lsl_lag(display.lag - early_by)
            self._found("Time stamps", f"actiCHamp's are {1000 * early_by:.0f} ms early, which the analysis allows for")

    def check_disk(self, study: Path, trials: pd.DataFrame) -> None:
        """See that the study's folder takes files, and has room for these trials and their breaks."""
        seconds = BREAK_ALLOWANCE * (Trials(trials).durations(self.settings.timing.word) + trials.isi).sum()
        eeg = seconds * self.eeg_bytes_a_second if self.settings.recording.source == "builtin" else 0
        folder = study / "sessions" if (study / "sessions").is_dir() else study
        needed, free = 2**20 + BYTES_A_TRIAL * len(trials) + eeg, shutil.disk_usage(folder).free
        if free < needed:
            raise InputError(
                f"The disk of {folder} has {free / 1e6:,.0f} MB free, and the session needs {needed / 1e6:,.0f} MB. "
                "Make room, or move the study."
            )
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(
                f"{folder} takes no files ({error.strerror}). Move the study to your own folder."
            ) from None
        self._found("Disk", f"{free / 1e9:,.1f} GB free, {needed / 1e9:.2f} GB needed")

    def check_triggers(self, ports: TriggerPorts) -> None:
        ports.walk_bits()
        if failure := ports.failure():
            raise failure
        sent = f"sent 1, 2, 4, 8, 16, 32, 64, 128 on {' and '.join(ports.names)}; see that all eight arrived"
        self._found("Triggers", sent if ports.names else "LSL only")

    def check_refresh(self, screen: "Screen", cues: Sequence[Cue] = ()) -> None:
        if screen.paced:
            kind = "a virtual display" if screen.virtual else "a rehearsal's window"
            self._found("Display", f"{kind}, paced at {1 / screen.period:.0f} Hz by the clock; not for participants")
        else:
            refresh = screen.measure_refresh()
            if fault := refresh.fault():
                raise InputError(fault)
            self._found("Display", f"{refresh.rate:.2f} Hz, {1 - refresh.unsteady_share:.0%} of frames on time")
        for cue in cues:
            if cue.seconds < screen.period / 2 and cue.medium != "sound":
                raise InputError(
                    f'Trial {cue.trial} ("{cue.text}") would last under one frame. Make timing.word, sentences.word '
                    f"or its own duration {screen.period:.3f} seconds or more."
                )
        self.facts |= {
            "refresh_rate": 1 / screen.period,
            "paced": screen.paced,
            "virtual_display": screen.virtual,
            "pixels": screen.size,
        }

    def check_stimuli(self, name: str, stimulus: Stimulus, cues: Sequence[Cue]) -> None:
        self._found(name, stimulus.check(cues))

    def check_instructions(self, media: int) -> None:
        if media > 1 and not self.settings.display.texts:
            self._found("Instructions", "ours speak of the commonest kind of stimulus only; see display.texts")
        if not has_texts(self.settings):
            self._found("Instructions", "in English, since we have none in this language; see display.texts")

    def check_keyboard(self, keys: "Keys") -> None:
        from experiment.presentation.keys import require_known

        require_known(self.settings.response.keys)
        for key in {*self.settings.response.keys} & {*OPERATOR_KEYS}:
            raise InputError(f'response.keys: "{key}" is one of the operator\'s keys. Choose another.')
        self.facts["keyboard"] = keys.backend
        self._found("Keyboard", keys.description)

    def check_response_keys(self, screen: "Screen", keys: "Keys") -> None:
        """Ask for each response key. In a session, the instructions ask for the participant's own."""
        for key in dict.fromkeys(self.settings.response.keys):
            screen.set_message(f"Press {key.upper()}")
            deadline, seen = time.monotonic() + (VIRTUAL_KEY_SECONDS if screen.virtual else KEY_SECONDS), set()
            while key not in seen and time.monotonic() < deadline:
                screen.flip("message")
                seen |= {press.key for press in keys.poll([key])}
            if key not in seen and screen.virtual and not seen:
                return self._found("Response keys", "not tested, since nobody pressed one on this virtual display")
            if key not in seen:
                others = f" (but {', '.join(sorted(seen))} did)" if seen else ""
                raise InputError(
                    f'The key "{key}" did not arrive{others}. Check the keyboard and response.keys. '
                    "On macOS, allow Input Monitoring for the terminal."
                )
        self._found("Response keys", f"{' and '.join(self.settings.response.keys)} arrived")

    def check_photodiode(self, screen: "Screen") -> None:
        """Flash the patch and time its light, which becomes `settings.display.lsl_lag`."""
        display, lag = self.settings.display, self.settings.display.lsl_lag
        if display.photodiode_channel:
            from experiment.equipment.photodiode import measure_lag  # SciPy's signal module takes a second to load

            lag = measure_lag(screen, self._amplifier_for("display.photodiode_channel"), self.settings)
            self._set_lsl_lag(lag)
            when = f"{1000 * abs(lag):.1f} ms {'before' if lag < 0 else 'after'} the marker"
            self._found("Photodiode", f"by the EEG's time stamps, the light comes {when} (display.lsl_lag: {lag:.4f})")
        if lag is not None:
            self.facts["measured_lag"] = lag

    def check_sound_lag(self, screen: "Screen", speaker: Speaker) -> None:
        """Play clicks and time their trace, which becomes `settings.sound.lsl_lag`."""
        sound, lag = self.settings.sound, self.settings.sound.lsl_lag
        if sound.channel:
            from experiment.equipment.microphone import measure_sound_lag

            lag = measure_sound_lag(screen, speaker, self._amplifier_for("sound.channel"), self.settings)
            self.settings = self.settings.replaced("sound", lsl_lag=lag)
            when = f"{1000 * abs(lag):.1f} ms {'before' if lag < 0 else 'after'} its reported start"
            self._found("Sound lag", f"by the EEG's time stamps, a sound comes {when} (sound.lsl_lag: {lag:.4f})")
        elif lag is None and not sound.lag and self.settings.recording.source != "none":
            self._found("Sound lag", "not measured, so the sound card's own report is used; see sound.channel")
        if lag is not None:
            self.facts["measured_sound_lag"] = lag

    def _amplifier_for(self, setting: str) -> Amplifier:
        if self.amplifier is None:
            raise InputError(f"{setting} needs an EEG stream over LSL. Start one, or empty the setting.")
        return self.amplifier

    def _set_lsl_lag(self, lag: float) -> None:
        self.settings = self.settings.replaced("display", lsl_lag=lag)

    def _found(self, name: str, text: str) -> None:
        finding = Finding(name=name, text=text.strip())
        self.findings.append(str(finding))
        self.report(finding)


def _hears_itself() -> bool:
    """Send a sample to ourselves, the way that the presenter will to its helpers, and say whether it came."""
    probe = uuid.uuid4().hex
    outlet = lsl.event_outlet(PROBE_STREAM, probe, "int32", kind="Status", labels=["probe"])
    with suppress(*lsl.STREAM_GONE):
        (inlet,) = lsl.connect_own([PROBE_STREAM], probe)
        outlet.push_sample([1])
        arrived = inlet.pull_sample(lsl.CONNECT_SECONDS)[0]
        del inlet  # before its outlet, or liblsl complains
        return bool(arrived)
    return False
