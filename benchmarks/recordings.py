"""A 96-minute, 71-channel, 2048 Hz session to epochs: n400lab from BDF and XDF, and plain MNE from BDF.

Each corrects blinks by regression, and from BDF once more by ICA.

The simulated files take 6 GB of disk, and plain MNE about 13 GB of memory. Each side runs in a fresh process, and
its imports count. n400lab's time includes its alignment, its FIF file and its quality page. Linux only.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import python

RATE, SECONDS, LOOP_SECONDS = 2048, 96 * 60, 37
EOG = ["LO1", "LO2", "SO1", "IO1"]
ROI = ["F3", "F1", "Fz", "F2", "F4", "FC3", "FC1", "FCz", "FC2", "FC4", "C3", "C1", "Cz", "C2", "C4"]
MICROVOLTS_PER_STEP = 1 / 32
XDF_CHUNKS_PER_SECOND = 8
STUDIES = {"xdf": "", "bdf": "", "bdf-ica": "preprocessing: {correction: ica}"}


def make_files(folder: Path) -> None:
    """Write the log and both recordings: a loop of noise and blinks on each electrode's offset."""
    import mne
    import pandas as pd

    from study.formats.xdf import XdfWriter, stream_header

    rng = np.random.default_rng(1)
    names = [*mne.channels.make_standard_montage("biosemi64").ch_names, "M1", "M2", *EOG]
    categories = np.repeat(np.cumsum(rng.integers(1, 10, 800)) % 10, rng.integers(4, 9, 800))[:3200]
    log = pd.DataFrame({"category": categories, "code": 1 + 10 * categories + rng.integers(10, size=3200)})
    log["onset"] = 3 + np.cumsum(1 + rng.uniform(0.645, 0.945, len(log)))
    log["sample"] = np.rint(log.onset * RATE * (1 + 20e-6)).astype(int)
    status = np.zeros((SECONDS, RATE), np.int32)
    status.ravel()[log["sample"].to_numpy()[:, None] + np.arange(20)] = log.code.to_numpy()[:, None]
    loop = _noise(rng, len(names)).reshape(len(names), LOOP_SECONDS, RATE).transpose(1, 0, 2)
    steps = np.rint(loop / MICROVOLTS_PER_STEP).astype("<i4")
    with (folder / "session.bdf").open("wb") as bdf, XdfWriter(folder / "session.xdf") as xdf:
        bdf.write(_bdf_header([*names, "Status"]))
        channels = [{"label": name, "unit": "microvolts"} for name in [*names, "Trig1"]]
        stream = xdf.add_stream(stream_header("n400lab-simulated", "EEG", "benchmark", "float32", RATE, channels))
        for second in range(SECONDS):
            record = np.vstack([steps[second % LOOP_SECONDS], status[second]])
            bdf.write(np.ascontiguousarray(record).view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
            samples = record.T * np.float32([*[MICROVOLTS_PER_STEP] * len(names), 1])
            for part in np.split(np.arange(RATE), XDF_CHUNKS_PER_SECOND):
                xdf.write_samples(stream, samples[part], second + part / RATE + rng.normal(0, 5e-4))
    log.to_csv(folder / "log.csv", index=False)


def _noise(rng: np.random.Generator, channels: int) -> np.ndarray:
    length = LOOP_SECONDS * RATE
    spectrum = np.fft.rfft(rng.standard_normal((channels + 1, length))) / np.sqrt(np.arange(length // 2 + 1) + 10)
    noise = np.fft.irfft(spectrum)
    noise *= 12 / noise.std()
    times = np.arange(length) / RATE
    blinks = sum(150 * np.exp(-(((times - peak) / 0.07) ** 2)) for peak in rng.uniform(1, LOOP_SECONDS - 1, 8))
    gains = np.concatenate([rng.uniform(0, 0.5, channels - 6), [0, 0, 0.1, 0.1, 1, -0.5]])
    offsets = rng.uniform(-20_000, 20_000, (channels, 1))
    return noise[1:] + noise[0] + np.outer(gains, blinks) + 5 * np.sin(2 * np.pi * 50 * times) + offsets


def _bdf_header(names: list[str]) -> bytes:
    count, highest = len(names), 2**23 - 32
    fixed = [("BIOSEMI", 7), ("X", 80), ("n400lab-simulated", 80), ("01.01.20", 8), ("00.00.00", 8)]
    fixed += [(256 * (count + 1), 8), ("24BIT", 44), (SECONDS, 8), (1, 8), (count, 4), *((name, 16) for name in names)]
    limit = round(highest * MICROVOLTS_PER_STEP)
    each = [("", 80), ("uV", 8), (-limit, 8), (limit, 8), (-highest, 8), (highest, 8), ("", 80), (RATE, 8), ("", 32)]
    fields = fixed + [field for field in each for _ in names]
    return b"\xff" + "".join(str(value).ljust(width) for value, width in fields).encode()


def run_n400lab(folder: Path, kind: str) -> None:
    from analysis.sources.sessions import load_study
    from study.settings import load_settings

    np.save(folder / f"{kind}.npy", load_study(folder / kind, load_settings(folder / kind)).trials.amplitude)


def run_plain_mne(folder: Path, *, ica: bool) -> None:
    import mne

    from benchmarks.plain_mne import plain_amplitudes, plain_epochs

    mne.set_log_level("error")
    raw = mne.io.read_raw_bdf(folder / "session.bdf", preload=True)
    events = mne.find_events(raw, mask=255)
    categories = (events[:, 2] - 1) // 10
    deviant, standard = np.diff(categories, prepend=-1) != 0, np.diff(categories, append=-1) != 0
    epochs, _ = plain_epochs(raw, events[:, 0], np.select([deviant, standard], [1, 2], 3), EOG, ica=ica)
    np.save(folder / f"plain{'-ica' * ica}.npy", plain_amplitudes(epochs, ROI))


def measure(label: str, *arguments: object) -> tuple[float, float]:
    """Run Python with these arguments; print and return its seconds and its peak memory in GB."""
    seconds, gigabytes, _ = python(*arguments)
    print(f"{label:<32}{seconds:6.1f} s{gigabytes:7.2f} GB", flush=True)
    return seconds, gigabytes


def compare(folder: Path, with_peer: bool) -> None:
    step = ("-m", "benchmarks.recordings", "--folder", folder, "--step")
    if not (folder / "log.csv").exists():
        (folder / "session.xdf").unlink(missing_ok=True)
        measure("Writing the files", *step, "files")
    ours = {}
    for kind, config in STUDIES.items():
        study, recording = folder / kind, folder / f"session.{kind[:3]}"
        shutil.rmtree(study, ignore_errors=True)
        study.mkdir()
        (study / "config.yaml").write_text(config, encoding="utf-8")
        command = ("-m", "n400lab", "import", study, "--subject", "01", recording, "--log", folder / "log.csv")
        measure(f"n400lab import, {kind.upper()}", *command)
        ours[kind] = measure(f"n400lab to epochs, {kind.upper()}", *step, kind)
    (folder / "xdf" / "config.yaml").write_text("analysis: {roi: centro-parietal}\n", encoding="utf-8")
    measure("n400lab again, with a new ROI", *step, "xdf")
    print(f"Memory: {ours['bdf'][1]:.2f} GB from BDF (target 1.5), {ours['xdf'][1]:.2f} GB from XDF (target 2.5)")
    if with_peer:
        seconds, gigabytes = measure("Plain MNE to epochs, BDF", *step, "plain")
        faster, smaller = seconds / ours["bdf"][0], gigabytes / ours["bdf"][1]
        print(f"Speed: {faster:.1f}x plain MNE (target 8), in 1/{smaller:.1f} of its memory (target 1/8)")
        found, expected = np.load(folder / "bdf.npy"), np.load(folder / "plain.npy")
        agreement, error = np.corrcoef(found, expected)[0, 1], np.sqrt(np.mean((found - expected) ** 2))
        print(f"Amplitudes: r = {agreement:.6f} (target 0.999), RMS difference {error:.4f} µV (target 0.1)")
        faster = measure("Plain MNE with ICA, BDF", *step, "plain-ica")[0] / ours["bdf-ica"][0]
        print(f"ICA: {faster:.1f}x plain MNE (target 3), in {ours['bdf-ica'][1]:.2f} GB (target 2)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where to keep the files for another run")
    parser.add_argument("--no-peer", action="store_true", help="leave plain MNE out")
    parser.add_argument("--step", choices=["files", *STUDIES, "plain", "plain-ica"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step in STUDIES:
        run_n400lab(options.folder, options.step)
    elif options.step == "files":
        make_files(options.folder)
    elif options.step:
        run_plain_mne(options.folder, ica=options.step == "plain-ica")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.folder or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            compare(folder, not options.no_peer)


if __name__ == "__main__":
    main()
