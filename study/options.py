"""A study's settings with a command's options laid over them, and the files that a command may write."""

from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import numpy as np

from study.errors import InputError
from study.settings import Settings, load_settings
from study.settings.design import Column, Goal


def settings_with(
    study: Path,
    *,
    columns: Mapping[str, str] | None = None,
    optimize: str | None = None,
    lexicon: Path | None = None,
    vectors: Path | None = None,
) -> Settings:
    """Return a study's settings. An option that is given takes the place of the setting of its name."""
    settings = load_settings(study)
    for name in columns or {}:
        if name not in get_args(Column):
            raise InputError(f'--column has no use for "{name}". Map one of: {", ".join(get_args(Column))}.')
    goal = optimize.lower() if optimize else settings.design.optimize
    if goal and goal not in get_args(Goal):
        raise InputError(f'--optimize "{optimize}" is unknown. Write {" or ".join(get_args(Goal))}.')
    files = {name: str(Path(path).absolute()) for name, path in [("lexicon", lexicon), ("vectors", vectors)] if path}
    stimuli = settings.stimuli.model_copy(update={"columns": {**settings.stimuli.columns, **(columns or {})}, **files})
    design = settings.design.model_copy(update={"optimize": goal})
    return settings.model_copy(update={"stimuli": stimuli, "design": design})


def seeded(seed: int) -> np.random.Generator:
    """Return the random numbers of a user's seed."""
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Use a whole number from 0.")
    return np.random.default_rng(seed)


def require_unused(out: Path) -> None:
    """Refuse to write over a file."""
    if out.exists():
        raise InputError(f"{out} exists, and nothing was changed. Name a new file with --out, or delete that one.")
