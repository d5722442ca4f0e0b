"""The preprocessing settings as sentences for a methods paragraph."""

from study.channels import AVERAGE
from study.settings.preprocessing import PreprocessingSettings

TAKEN_AS_THEY_ARE = "Epochs were imported as their owner had preprocessed them; only bad channels were interpolated."


def describe_preprocessing(settings: PreprocessingSettings) -> str:
    """Return what was done to the EEG, step by step."""
    found = "Channels that were listed as bad" + (", flat or extremely noisy" if settings.find_bad_channels else "")
    sentences = [f"{found} were interpolated by spherical splines."]
    if settings.reference:
        average = [name.casefold() for name in settings.reference] == [AVERAGE]
        names = "all EEG channels" if average else _joined(list(settings.reference), "and")
        signals = "EEG and EOG were" if settings.reference_eog else "EEG was"
        sentences.append(f"The {signals} re-referenced to the average of {names}.")
    if settings.band:
        low, high = settings.band
        band = f"from {low:g} to {high:g} Hz" if low else f"below {high:g} Hz"
        sentences.append(f"A zero-phase Butterworth filter of order {settings.filter_order} passed the band {band}.")
    sentences.append(f"Epochs ran {_span(settings.epoch)}.")
    if settings.correction == "ica":
        by_hand = ", or by hand," if settings.ica_remove else ""
        sentences.append(
            f"Ocular artefacts were removed by ICA (Picard, on up to {settings.ica_components} principal components of "
            "epochs without their means and evoked responses, joined by enlarged blink-free averages, with seed "
            f"{settings.ica_seed}); eye components were chosen by their scalp map, size, kurtosis and correlation with "
            f"the channels nearest to the eyes{by_hand} and subtracted."
        )
    elif settings.eog:
        eyes = _joined(list(settings.eog), "and")
        sentences.append(f"Ocular artefacts were removed by regression on {eyes} (Gratton and Coles).")
    limits = [
        (settings.max_voltage, "values beyond ±{:g} µV"),
        (settings.max_step, "steps above {:g} µV/ms"),
        (settings.max_range, f"a range above {{:g}} µV within {1000 * settings.range_window:g} ms"),
        (settings.min_range, "a range below {:g} µV within 100 ms"),
    ]
    if rules := [text.format(limit) for limit, text in limits if limit]:
        sentences.append(f"Trials were rejected for {_joined(rules, 'or')}.")
    if settings.baseline:
        sentences.append(f"The mean {_span(settings.baseline)} was the baseline.")
    end = 1000 * min(settings.crop, settings.epoch[1])
    sentences.append(f"The epochs were kept up to {end:g} ms, at {settings.sampling_rate} Hz.")
    return " ".join(sentences)


def _span(window: tuple[float, ...]) -> str:
    return f"from {1000 * window[0]:g} to {1000 * window[1]:g} ms".replace("-", "−")


def _joined(parts: list[str], word: str) -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else parts[0]
