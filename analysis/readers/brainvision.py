"""BrainVision files, as Recorder, Analyzer and other makers' programs write them. MNE reads only some of these."""

import configparser
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.readers.annotations import Annotation, sort_annotations
from analysis.readers.recording import Recording, counted_pieces
from analysis.readers.triggers import COUNTER_CHANNEL, TRIGGER_CHANNEL, channel_triggers
from study.arrays import Samples
from study.channels import microvolts_in
from study.errors import InputError
from study.formats.files import read_text
from study.sessions import SIMULATED_LABEL

VALUE_TYPES = {"INT_16": "i2", "UINT_16": "u2", "INT_32": "i4", "IEEE_FLOAT_32": "f4"}
BLOCK_VALUES = 2**22
Reader = Callable[[int, int], NDArray]
"""Gives channels x samples from a start to a stop, as they are stored."""


def read_header(path: Path) -> configparser.ConfigParser:
    """Return a .vhdr file's sections under names in lower case, without the free text at its end."""
    text = re.split(r"(?im)^\s*\[Comment\]", read_text(path))[0]
    lines = [line.strip() for line in text.split("\n")]
    lines = [line.lower() if line.startswith("[") else line for line in lines if "=" in line or line.startswith("[")]
    header = configparser.ConfigParser(delimiters=("=",), strict=False, interpolation=None)
    try:
        header.read_string("\n".join(["[title]", *lines]))
    except configparser.Error:
        header.clear()
    if not header.has_option("common infos", "DataFile"):
        raise InputError(f"{path} is not a BrainVision header. Check that its name ends as its format requires.")
    return header


def named_files(path: Path, header: configparser.ConfigParser) -> dict[str, Path]:
    """Return the DataFile and any MarkerFile of a header."""
    names = {key: header.get("common infos", key, fallback="") for key in ("DataFile", "MarkerFile")}
    return {key: path.parent / name.replace("$b", path.stem) for key, name in names.items() if name}


def open_brainvision(path: Path) -> Recording:
    """Open a recording. Binary samples stay on the disk, and samples in text are read whole."""
    header = read_header(path)
    files = _existing_files(path, header)
    try:
        return _opened(path, header, files)
    except (ValueError, LookupError, ArithmeticError, configparser.Error) as error:
        raise InputError(
            f"{path} cannot be read as a BrainVision recording ({error}). Check that its files are whole."
        ) from None


def _opened(path: Path, header: configparser.ConfigParser, files: dict[str, Path]) -> Recording:
    common = header["common infos"]
    if common.get("DataType", "TIMEDOMAIN").upper() != "TIMEDOMAIN" or common.get("Averaged", "").upper() == "YES":
        raise InputError(f"{path} holds spectra or an average, and no single trials. Export the EEG before that step.")
    rate = 1e6 / float(common["SamplingInterval"].replace(",", "."))
    if not 0 < rate < np.inf:
        raise ValueError("its SamplingInterval is impossible")
    entries = [_fields(header["channel infos"][f"Ch{n + 1}"], 4) for n in range(int(common["NumberOfChannels"]))]
    names = [entry[0] or str(number) for number, entry in enumerate(entries, 1)]
    resolutions = np.array([float(entry[2] or 1) for entry in entries])
    units = [re.sub(r"^[^\x00-\x3e@-\x7f]+", "u", entry[3]) or "uV" for entry in entries]  # µ, in any encoding
    is_text = common.get("DataFormat", "ASCII").upper() == "ASCII"
    read, length = (_text_samples if is_text else _binary_samples)(files["DataFile"], header, len(names))

    breaks, marks, triggers = sort_annotations(_markers(files.get("MarkerFile"), names), rate)
    lines = [row for row, name in enumerate(names) if TRIGGER_CHANNEL.fullmatch(name)]
    signals = [row for row, name in enumerate(names) if row not in lines and not COUNTER_CHANNEL.fullmatch(name)]
    step = BLOCK_VALUES // len(names)
    for row in lines if length else ():
        parts = [read(start, min(start + step, length))[row] * resolutions[row] for start in range(0, length, step)]
        triggers += channel_triggers(names[row], np.concatenate(parts), rate, lambda samples: samples / rate)

    def read_signals(start: int, stop: int) -> Samples:
        block = read(start, stop) if len(signals) == len(names) else read(start, stop)[signals]
        return np.multiply(block, resolutions[signals, None], dtype=np.float32, order="C")

    return Recording(
        path=path,
        rate=rate,
        channels=tuple(names[row] for row in signals),
        is_eeg=tuple(microvolts_in(units[row]) is not None for row in signals),
        read=read_signals,
        gains=np.array([microvolts_in(units[row]) or (1 if units[row][0] == "u" else 1e6) for row in signals], float),
        pieces=counted_pieces(np.array(breaks, np.intp), length, rate),
        triggers=triggers,
        marks=marks,
        simulated=SIMULATED_LABEL.encode() in path.read_bytes(),
    )


def _existing_files(path: Path, header: configparser.ConfigParser) -> dict[str, Path]:
    """Refuse a header whose data or markers are missing, as they are after renaming the files."""
    files = named_files(path, header)
    for key, file in files.items():
        if not file.is_file():
            sibling = path.with_suffix(file.suffix)
            mend = (
                f'It was probably renamed to "{sibling.name}": give it its old name back, or correct that line.'
                if sibling.is_file()
                else "Put it in the same folder."
            )
            raise InputError(f'{path}: its line {key} names "{file.name}", which is missing. {mend}')
    return files


def _fields(line: str, count: int) -> list[str]:
    return [field.strip().replace(r"\1", ",") for field in [*line.split(","), *[""] * count][:count]]


def _markers(path: Path | None, channels: list[str]) -> list[Annotation]:
    markers = []
    for line in re.findall(r"(?im)^\s*Mk\d+\s*=(.*)", read_text(path)) if path else []:
        kind, description, position, size, channel = _fields(line, 5)
        if position:  # a crash can cut the last line short
            about = (channels[int(channel) - 1],) if channel.isdecimal() and 0 < int(channel) <= len(channels) else ()
            text = f"{kind}/{description}".removeprefix("/")
            markers.append(Annotation(int(position) - 1, int(size) if size.isdecimal() else 0, text, about))
    return markers


def _is_vectorized(header: configparser.ConfigParser) -> bool:
    orientation = header["common infos"].get("DataOrientation", "MULTIPLEXED").upper()
    return {"VECTORIZED": True, "MULTIPLEXED": False}[orientation]


def _binary_samples(path: Path, header: configparser.ConfigParser, count: int) -> tuple[Reader, int]:
    layout = dict(header["binary infos"]) if header.has_section("binary infos") else {}
    if any(int(layout.get(key, 0)) for key in ("channeloffset", "segmentheadersize")):
        raise ValueError("it has other bytes between its samples")
    kind = VALUE_TYPES[layout.get("binaryformat", "INT_16").upper()]
    big_endian = layout.get("usebigendianorder", "").upper() == "YES" and kind != "f4"
    value, offset = np.dtype((">" if big_endian else "<") + kind), int(layout.get("dataoffset", 0))
    length = max(0, path.stat().st_size - offset - int(layout.get("trailersize", 0))) // (value.itemsize * count)
    stated, vectorized = int(header["common infos"].get("DataPoints") or 0), _is_vectorized(header)
    if vectorized and stated > length:
        raise ValueError(f"{path.name} is cut short, so its last channels are missing")
    length = stated if vectorized and stated else length

    def read(start: int, stop: int) -> NDArray:
        stop = min(stop, length)
        block = np.empty((count, stop - start) if vectorized else (1, (stop - start) * count), value)
        with path.open("rb") as file:
            for row, values in enumerate(block):
                file.seek(offset + value.itemsize * (row * length + start if vectorized else start * count))
                if file.readinto(values) < values.nbytes:
                    raise InputError(f"{path} became shorter while it was read. Try again.")
        return block if vectorized else block.reshape(-1, count).T

    return read, length


def _text_samples(path: Path, header: configparser.ConfigParser, count: int) -> tuple[Reader, int]:
    layout = dict(header["ascii infos"]) if header.has_section("ascii infos") else {}
    text = path.read_text("latin-1").removeprefix("\xef\xbb\xbf")
    text = text.replace(",", "." if layout.get("decimalsymbol") == "," else " ").replace(";", " ")
    lines = [line for line in text.split("\n")[int(layout.get("skiplines", 0)) :] if line.strip()]
    skipped = int(layout.get("skipcolumns", 0))
    if not _is_vectorized(header):
        if len(lines[0].split()) != skipped + count:
            raise ValueError(f"{path.name} does not have a column for each of {count} channels")
        rows = np.loadtxt(lines, np.float32, usecols=range(skipped, skipped + count), ndmin=2).T
    elif len(lines) == count:
        # A channel's name at the start of its row may be several words, such as "EOG left" or "EMG 1".
        names = [_fields(header["channel infos"][f"Ch{n + 1}"], 1)[0] for n in range(count)]
        joined = [
            line.replace(name, "name", 1) if " " in name else line for line, name in zip(lines, names, strict=True)
        ]
        values = [np.array(line.split()[skipped:], np.float32) for line in joined]
        if len({len(row) for row in values}) > 1:
            raise ValueError(f"the rows of {path.name} differ in length")
        rows = np.array(values)
    else:
        raise ValueError(f"{path.name} has {len(lines)} rows for {count} channels")
    return (lambda start, stop: rows[:, start:stop]), rows.shape[1]
