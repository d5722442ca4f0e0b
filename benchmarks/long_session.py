"""One full session at the paper's timing, with a simulated 64-channel 2048 Hz amplifier. It takes 100 minutes.

python -m benchmarks.long_session FOLDER
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from stimuli.new_study import init_study
from study.sessions import list_sessions

CONFIG = "simulation: {channels: 64, sampling_rate: 2048}\n"
SAMPLE_SECONDS = 5
MAX_GROWTH_MB = 50


def last_block(log: Path) -> int:
    lines = log.read_bytes().splitlines()[-20:-1] if log.exists() else []
    return max((json.loads(line).get("block", 0) for line in lines), default=0)


def role_of(process: psutil.Process) -> str | None:
    words = process.cmdline()
    module = words[words.index("-m") + 1] if "-m" in words else None
    return module and ("presenter" if module == "n400lab" else module.rpartition(".")[2])


def main(study: Path) -> None:
    init_study(study)
    (study / "config.yaml").write_text(CONFIG, encoding="utf-8")
    log = study / "sessions" / "sub-long" / "ses-1" / "log.jsonl"
    command = [sys.executable, "-P", "-m", "n400lab", "run", str(study), "--subject", "long", "--simulate"]
    megabytes: dict[str, list[float]] = defaultdict(list)
    cpu_seconds: dict[str, float] = {}
    block, began = 0, time.monotonic()
    with subprocess.Popen(command) as presenter:
        while presenter.poll() is None:
            block = max(block, last_block(log))
            with suppress(psutil.Error):
                for process in [top := psutil.Process(presenter.pid), *top.children()]:
                    if block > 1 and (role := role_of(process)):
                        megabytes[role].append(process.memory_info().rss / 1e6)
                        cpu_seconds[role] = sum(process.cpu_times()[:2])
            time.sleep(SAMPLE_SECONDS)
    seconds = time.monotonic() - began
    print(f"\nExit code {presenter.returncode} after {seconds / 60:.1f} minutes")
    for role, sizes in megabytes.items():
        print(
            f"{role}: {sizes[0]:.0f} MB after block 1, then grew by at most {max(sizes) - sizes[0]:.1f} MB "
            f"(target: under {MAX_GROWTH_MB}); {cpu_seconds[role] / seconds:.1%} of a core"
        )
    (session,) = list_sessions(study)
    summary = json.loads((session.folder / "summary.json").read_bytes())
    frames = 60 * (session.events().duration + session.events().isi).sum()
    print(f"Markers lost: {summary['markers_lost']} of {summary['shown']} (target: 0)")
    print(f"Trials without EEG: {summary['trials_without_eeg']}; words without surprise: {summary['surprise_missing']}")
    print(f"Late frames: {summary['late_frames']} of {frames:.0f}, in {summary['trials_with_late_frames']} trials")
    print("Notes:", [record["text"] for record in session.records() if record["type"] == "note"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
