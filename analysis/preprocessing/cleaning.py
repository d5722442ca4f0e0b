"""What is settled once for recordings with one set-up: their filtered signal, bad channels, reference and blinks."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from analysis.alignment.onsets import Placed
from analysis.preprocessing.cache import chosen_components
from analysis.preprocessing.channels import Montage, Roles, assign_roles, listed_bad_channels, listing, make_montage
from analysis.preprocessing.corrections.correction import Artefact, Correction
from analysis.preprocessing.corrections.regression import EyeRegression
from analysis.preprocessing.segments import Batch, Segments, cut_segments
from analysis.readers.recording import NOWHERE, Recording
from study.arrays import Flags, Floats, Indices
from study.errors import InputError
from study.sessions import Session
from study.settings import Settings
from study.usable_eeg import is_one_signal, judge_trials, listed_as_bad, noisy_channels


@dataclass(frozen=True)
class Cleaning:
    """The trials of recordings with the same channels and rate, and the matrices that clean them."""

    recordings: list[Recording]
    roles: Roles
    segments: Segments
    montage: Montage
    bad_channels: dict[str, str]
    sizes: dict[str, float]
    watched: Flags
    """For each used channel, whether a trial is lost where it is flat."""
    flat: Flags
    """Trials x used channels: whether a watched channel was flat."""
    unusable: Flags
    """For each trial, whether its signal was dead."""
    marked: Flags
    """For each trial, whether the file marks an artefact in it."""
    sound: Segments
    """The trials that are neither unusable nor marked."""
    artefact: Artefact

    @property
    def removed(self) -> Floats:
        """The matrix from the used channels to the eyes' part of the EEG."""
        return self.artefact.weights @ self.montage.matrix

    @property
    def corrected(self) -> Floats:
        """The matrix from the used channels to the clean EEG."""
        return self.montage.matrix[: len(self.montage.eeg)] - self.removed


def clean(
    session: Session, placed: list[Placed], settings: Settings, classes: Indices, pool: Executor
) -> Iterator[Cleaning]:
    """Yield each set-up of a session that holds a whole epoch. Only one's signal need be in memory at a time."""
    groups: dict[tuple[Roles, float], list[Placed]] = {}
    for one in placed:
        if (one.onsets != NOWHERE).any():
            roles = assign_roles(one.recording, settings.preprocessing, one.recording.online_reference)
            groups.setdefault((roles, one.recording.rate), []).append(one)
    steps, info = settings.preprocessing, session.info
    listed = listed_as_bad(steps, info.subject, info.session)
    correction = _correction(session, settings, len(groups))
    for (roles, _), group in groups.items():
        recordings = [one.recording for one in group]
        bad = {name: why for one in recordings for name, why in listed_bad_channels(one, roles, listed).items()}
        segments = cut_segments(group, roles, steps, pool)
        if not segments.batches:
            continue
        dead = np.concatenate([batch.dead() for batch in segments.batches])
        marked = segments.marked([name for name in roles.used if name not in bad])
        silent = _silent(segments, roles)
        lost, sizes, found = _judge(segments, dead, marked, roles, {*bad, *silent})
        bad = (found if steps.find_bad_channels else {}) | bad
        _require_reference(recordings[0], roles, bad, found)
        montage = make_montage(roles, bad, reference_eog=steps.reference_eog)
        watched = np.array([name in roles.eeg and name not in bad and name not in silent for name in roles.used])
        flat = dead & watched
        unusable = lost | flat.any(axis=1)
        sound = _preferably(segments, ~unusable & ~marked)
        _require_own_signals(recordings[0], roles, sound.some(), watched)
        artefact = correction.fit(sound, montage, classes, pool)
        yield Cleaning(
            recordings, roles, segments, montage, bad, sizes, watched, flat, unusable, marked, sound, artefact
        )


def require_epochs(session: Session, placed: list[Placed], *, found: bool) -> None:
    """Refuse a session in which `clean` found nothing."""
    if not found:
        names = listing([one.recording.path.name for one in placed])
        raise InputError(
            f"{session.folder}: no trial of the log has a whole epoch in {names}. "
            "Check that the recording was running, and that it has triggers."
        )


def shared_channels(session: Session, montages: Sequence[Sequence[str]]) -> list[str]:
    """Return the channels that all of a session's set-ups have."""
    channels = [name for name in montages[0] if all(name in montage for montage in montages)]
    if not channels:
        raise InputError(f"{session.folder}: its recordings share no channel. Match them in recording.channel_names.")
    return channels


def _correction(session: Session, settings: Settings, setups: int) -> Correction:
    steps = settings.preprocessing
    if steps.correction == "regression":
        return EyeRegression()
    from analysis.preprocessing.corrections.ica import Ica

    chosen = chosen_components(session, settings)
    if chosen and setups > 1:
        raise InputError(
            f"{session.name} has recordings with different channels or rates, each with components of its own. "
            "Take it out of preprocessing.ica_remove."
        )
    return Ica(steps.ica_components, steps.ica_seed, chosen, session.name)


def _preferably(segments: Segments, chosen: Flags) -> Segments:
    return segments.only(chosen) if chosen.any() else segments


def _silent(segments: Segments, roles: Roles) -> set[str]:
    """Return the channels that are zero because they were the reference already."""
    rows = [*map(roles.used.index, roles.reference)]
    if rows and roles.reference != roles.eeg and all(one.filtered.is_zero[rows].all() for one in segments.stretches):
        return {*roles.reference}
    return {roles.online_reference} if roles.online_reference else set()


def _judge(
    segments: Segments, dead: Flags, marked: Flags, roles: Roles, skipped: Collection[str]
) -> tuple[Flags, dict[str, float], dict[str, str]]:
    """Return the trials whose whole signal was dead, each channel's SD in the others, and the channels found bad."""
    names = np.array(roles.used)
    judged, is_eye = np.isin(names, roles.eeg) & ~np.isin(names, [*skipped]), np.isin(names, roles.eog)
    verdict = judge_trials(dead[:, judged], np.isin(names[judged], roles.reference) & (roles.reference != roles.eeg))
    flat = is_eye & (2 * dead[~verdict.lost].sum(axis=0) > np.sum(~verdict.lost))
    flat[judged] = verdict.flat_channels
    some = _preferably(segments, ~verdict.lost & ~marked).some()
    sizes = np.median(np.concatenate([batch.data().std(axis=-1) for batch in some]), axis=0)
    noisy = judged & noisy_channels(sizes, judged & ~flat)
    found = {name: "flat" if flat[row] else "noisy" for row, name in enumerate(roles.used) if flat[row] or noisy[row]}
    return verdict.lost, dict(zip(roles.used, sizes.tolist(), strict=True)), found


def _require_own_signals(recording: Recording, roles: Roles, batches: list[Batch], watched: Flags) -> None:
    """Refuse a recording of which the reference would leave only the amplifier's noise."""
    firsts = [batch.only(batch.rows == batch.rows[0]).data()[0] for batch in batches]
    if roles.reference and 2 * sum(is_one_signal(trial[watched]) for trial in firsts) > len(firsts):
        raise InputError(
            f"{recording.path}: every channel carries the same signal, which EEG never does. The amplifier may have "
            "been sending its test signal. Leave this session out."
        )


def _require_reference(recording: Recording, roles: Roles, bad: dict[str, str], found: dict[str, str]) -> None:
    """Refuse to spread a bad reference over every channel, or to choose another one unasked."""
    if all(name in bad for name in roles.eeg):
        raise InputError(
            f"{recording.path}: every EEG channel is flat or bad. If the signal is truly without noise, "
            "set preprocessing.min_range to []."
        )
    for name in roles.reference if roles.reference != roles.eeg else ():
        if name in found and bad.get(name) == found[name]:
            online = (
                " If the amplifier measured against it, set recording.online_reference."
                if found[name] == "flat"
                else ""
            )
            raise InputError(
                f"{recording.path}: the reference channel {name} is {found[name]}, which would spoil every channel. "
                f"List it for this subject in preprocessing.bad_channels to use the rest of the reference.{online}"
            )
    if roles.reference and all(name in bad for name in roles.reference):
        raise InputError(
            f"{recording.path}: every channel of preprocessing.reference is bad ({', '.join(roles.reference)}). "
            "Choose another reference, or leave this session out."
        )
