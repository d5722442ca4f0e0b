"""Options that many commands take: a seed, and a file to write."""

from pathlib import Path

import numpy as np

from study.errors import InputError, option


def seeded(seed: int) -> np.random.Generator:
    """Return the random numbers of a user's seed."""
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Use a whole number from 0.")
    return np.random.default_rng(seed)


def require_unused(out: Path) -> None:
    """Refuse to write over a file."""
    if out.exists():
        raise InputError(
            f"{out} exists, and nothing was changed. Name a new file with {option('out')}, or delete that one."
        )
