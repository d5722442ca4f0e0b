"""A sound card whose output can be recorded: a PulseAudio server of our own, with a null sink."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.experiment.live import wait_until

RATE = 48000
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def loopback_sink():
    """Yield the environment in which sound goes to the sink, and a function that returns all that it has played."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "asound.conf").write_text("pcm.default { type pulse device sink }\n", "utf-8")
        variables = {"PULSE_SERVER": f"unix:{folder}/socket", "ALSA_CONFIG_PATH": str(folder / "asound.conf")}
        variables["LD_PRELOAD"] = "libasound.so.2"  # Psychtoolbox's own copy cannot load the system's plug-ins
        # Psychtoolbox calls pactl to suspend PulseAudio and get at the hardware, but here PulseAudio is the hardware.
        (folder / "pactl").symlink_to(shutil.which("true"))
        variables["PATH"] = f"{folder}:{os.environ['PATH']}"
        own = os.environ | variables | dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], name)
        modules = [
            f"module-null-sink sink_name=sink rate={RATE} format=float32le norewinds=1",
            f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
        ]
        serve = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *(f"--load={one}" for one in modules)]
        record = [
            "parec",
            "-d",
            "sink.monitor",
            f"--rate={RATE}",
            "--channels=1",
            "--format=float32le",
            "--latency=960",
        ]
        with _process(serve, env=own, **QUIET):
            wait_until((folder / "socket").exists, "PulseAudio")
            with (folder / "played").open("wb") as file, _process(record, env=own, stdout=file):
                wait_until(lambda: (folder / "played").stat().st_size, "the recording")

                def played():
                    time.sleep(0.5)
                    return np.fromfile(folder / "played", np.float32)

                yield variables, played


def onsets_in(samples, quiet_seconds=0.1):
    """Return the seconds at which sound begins after silence."""
    loud = np.flatnonzero(abs(samples) > 1e-4)
    return loud[np.diff(loud, prepend=-RATE) > quiet_seconds * RATE] / RATE


@contextmanager
def _process(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()
