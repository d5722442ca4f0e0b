"""A simulated participant in an EEG cap, for `run --simulate` and `simulate`."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from experiment.simulation.eeg import Cap, SimulatedEeg, pink_noise, replayed
from model.confounds import planted_confounds
from model.learners.registry import load_learners
from model.planted import level_names, planted_effect, planted_measure, require_levels
from study.arrays import Floats, Samples
from study.channels import is_average
from study.errors import InputError, did_you_mean
from study.participants import read_participants, update_participants
from study.reporting import note
from study.settings import CONFIG_NAME, Settings
from study.trials import Trials

HIT_RATE, FALSE_ALARM_RATE, RIGHT_ANSWERS = 0.95, 0.01, 0.9
MEDIAN_RESPONSE_SECONDS = 0.6
BLINK_GAINS = (1.0, -0.6, 0.15, 0.15)  # above, below and beside the eyes
BACKGROUND_FOR_NOISE = 1.24  # the size of 1/f noise that gives amplitudes of SD 1 in the default ROI and window
OWN_NOISE = 0.2  # the size of each electrode's own noise, against the background's
CHANNEL_ORDER = (
    "Fz Cz Pz Oz Fp1 Fp2 F3 F4 C3 C4 P3 P4 O1 O2 F7 F8 T7 T8 P7 P8 CP1 CP2 CP5 CP6 FC5 FC6 CPz PO3 PO4 AF3 AF4"
)


class SimulatedParticipant:
    """What a made-up person does in each trial of a plan. The same arguments give the same person in any process.

    `amplitudes[trial - 1]` is a trial's N400 in µV, to pass to `SimulatedEeg.add_word`. `response_times[trial - 1]`
    is when the key is pressed, always within the trial, or NaN where it is not. `answers[trial - 1]` is "yes" or "no"
    after a question, and otherwise "". `subject` is looked up in participants.tsv if the effect depends on a group.
    """

    def __init__(
        self,
        study: Path,
        settings: Settings,
        plan: pd.DataFrame,
        categories: Sequence[str],
        seed: int,
        subject: str | None = None,
    ) -> None:
        self._study, self._settings, self._seed = study, settings, seed
        rng, simulation = np.random.default_rng([seed, 0]), settings.simulation
        # A word's own effect follows from its spelling, so that it is the same in every participant.
        by_text = {text: np.random.default_rng(zlib.crc32(text.encode())).normal() for text in plan.text.unique()}
        block = pd.factorize(plan.block)[0]
        own_slope, *by_block = np.random.default_rng([seed, 0, 1]).normal(size=block.max() + 2)
        measure = planted_measure(
            study, settings, plan, categories, cache(lambda: load_learners(study, settings.model))
        )
        effect = planted_effect(plan, settings, self._levels(plan, subject), measure)
        self.amplitudes: Floats = (
            effect.mean
            + own_slope * effect.spread
            + planted_confounds(plan, simulation)
            + simulation.block_sd * np.take(by_block, block)
            + simulation.item_sd * plan.text.map(by_text).to_numpy()
            + simulation.subject_sd * rng.normal()
        )
        presses = rng.random(len(plan)) < np.where(plan.kind == "nonword", HIT_RATE, FALSE_ALARM_RATE)
        times = MEDIAN_RESPONSE_SECONDS * rng.lognormal(0, 0.2, len(plan))
        latest = 0.6 * (Trials(plan).durations(settings.timing.word) + plan.isi).to_numpy()
        self.response_times: Floats = np.minimum(times, latest)
        self.response_times[~presses] = np.nan
        questions = plan.reindex(columns=["question", "answer"]).astype(object)
        asked = questions.answer.where(questions.notna().all(axis=1), "")
        wrong = asked.map({"yes": "no", "no": "yes", "": ""})
        self.answers: list[str] = asked.where(rng.random(len(plan)) < RIGHT_ANSWERS, wrong).fillna("").tolist()

    def eeg(self, *, segment: int = 1) -> tuple[dict[str, str], SimulatedEeg]:
        """Return each channel's name and type ("EEG" or "EOG"), and an EEG with no words in it yet.

        Each `segment` of a session has a background of its own.
        """
        settings, rng = self._settings, np.random.default_rng([self._seed, segment])
        reference, eog = list(settings.preprocessing.reference), list(settings.preprocessing.eog)
        averaged = is_average(reference)
        reference = [] if averaged else reference
        places = _scalp_places()
        roi = [name for name in settings.analysis.roi if name not in reference + eog]
        others = [name for name in [*CHANNEL_ORDER.split(), *places] if name not in reference + eog]
        scalp = list(dict.fromkeys(roi + others))[: max(settings.simulation.channels, len(roi))]
        where = np.array([places.get(name, places["FCz"]) for name in scalp])
        channels = dict.fromkeys(scalp + reference, "EEG") | dict.fromkeys(eog, "EOG")

        def on_scalp(gains: Floats) -> Floats:
            return np.pad(gains, [(0, 0)] * (gains.ndim - 1) + [(0, len(channels) - len(scalp))])

        n400 = _nearness(where, places["FCz"], 0.8)
        n400 -= averaged * n400.mean()
        blink = on_scalp(0.75 * _nearness(where, places["Fpz"], 0.65))
        blink[len(channels) - len(eog) :] = np.resize(BLINK_GAINS, len(eog))[::-1]
        background, shared, size = self._background(where, len(channels), rng)
        cap = Cap(
            n400=on_scalp(n400 / n400[: len(roi) or None].mean()),
            visual=on_scalp(_nearness(where, places["POz"], 1.1)),
            blink=blink,
            mixing=np.vstack([on_scalp(shared), OWN_NOISE * size * np.eye(len(channels))]),
        )
        simulation = settings.simulation
        return channels, SimulatedEeg(
            cap,
            background,
            rate=simulation.sampling_rate,
            window=settings.analysis.window,
            blinks_per_minute=simulation.blinks_per_minute,
            rng=rng,
        )

    def _levels(self, plan: pd.DataFrame, subject: str | None) -> list[str]:
        """Return each trial's condition or group, as `simulation.levels` names them."""
        study, settings, by = self._study, self._settings, self._settings.simulation.by
        if not settings.simulation.levels or (by not in plan and subject is None):
            return [""] * len(plan)
        if by in plan:
            require_levels(study, settings, set(level_names(plan[by])))
            return level_names(plan[by]).tolist()
        people = read_participants(study, language=settings.stimuli.language)
        if by not in people.columns or not (group := level_names(people.of([str(subject)])[by]).iloc[0]):
            raise InputError(
                f'simulation.levels gives each "{by}" its own effect, but the plan has no such column, and '
                f"{people.path} gives {subject} no {by}. Add it there, or correct simulation.by."
            )
        if hint := group not in settings.simulation.levels and did_you_mean(group, settings.simulation.levels):
            note(f'simulation.levels does not name "{group}", so {subject} gets the usual effect.{hint}')
        return [group] * len(plan)

    def _background(
        self, where: Floats, channels: int, rng: np.random.Generator
    ) -> tuple[Iterator[Samples], Floats, float]:
        """Return the sources (those that the scalp shares, then each channel's own), the former's gains, and a size."""
        simulation = self._settings.simulation
        rate = simulation.sampling_rate
        if simulation.background is None:
            sources = where[:: 1 + len(where) // 16]
            shared = np.array([_nearness(where, source, 0.8) for source in sources])
            size = BACKGROUND_FOR_NOISE * simulation.noise
            shared *= size * np.sqrt(1 - OWN_NOISE**2) / np.linalg.norm(shared, axis=0)
            return pink_noise(len(sources) + channels, rate, rng), shared, size
        recording, sources = _read_background(self._study / simulation.background, rate)
        shared = np.array([_nearness(where, source, 0.25) for source in sources])
        blocks = zip(replayed(recording, rate, rng), pink_noise(channels, rate, rng), strict=True)
        return map(np.hstack, blocks), shared / shared.sum(axis=0), float(recording.std())


def join_group(study: Path, settings: Settings, plan: pd.DataFrame, subject: str, earlier: int) -> None:
    """Give a made-up subject a group in participants.tsv, if the planted effect needs one and they have none.

    `earlier` counts the subjects before this one. The groups are dealt so that each meets every order of conditions.
    """
    by, groups, language = settings.simulation.by, list(settings.simulation.levels), settings.stimuli.language
    if not groups or by in plan:
        return
    if by == "condition":
        raise InputError(
            f"{study / CONFIG_NAME}: simulation.levels names conditions, but the plan has none. "
            "Add them under conditions, or, for groups of participants, write simulation.by: group."
        )
    if read_participants(study, language=language).of([subject]).reindex(columns=[by])[by].isna().all():
        group = groups[(earlier + earlier // len(groups)) % len(groups)]
        update_participants(study, {subject: {by: group}}, language=language)


def _nearness(places: Floats, centre: Floats, width: float) -> Floats:
    return np.exp(-0.5 * ((places - centre) ** 2).sum(axis=-1) / width**2)


@cache
def _scalp_places() -> dict[str, Floats]:
    """Return the 64 places of the extended 10-20 system, on the unit sphere."""
    from mne.channels import make_standard_montage

    return dict(make_standard_montage("biosemi64", head_size=1).get_positions()["ch_pos"])


def _read_background(path: Path, rate: int) -> tuple[Samples, Floats]:
    """Return a real recording's scalp channels in µV at `rate`, and their places."""
    import mne

    mend = "Name an EEG file with channels such as Fz and Cz in simulation.background."
    try:
        raw = mne.io.read_raw(path, verbose="error")
    except Exception as error:  # each of MNE's readers fails in its own way
        raise InputError(f"{path} cannot be read as a recording ({error}). {mend}") from None
    places = {name.casefold(): place for name, place in _scalp_places().items()}
    known = {name: places[label] for name in raw.ch_names if (label := name.casefold().removeprefix("eeg ")) in places}
    if not known:
        raise InputError(f"{path} has no channel of the 10-20 system. {mend}")
    raw.pick(list(known)).crop(0, min(raw.times[-1], 600)).load_data(verbose="error").resample(rate, verbose="error")
    samples = 1e6 * raw.get_data().T
    return (samples - samples.mean(axis=0)).astype(np.float32), np.array(list(known.values()))
