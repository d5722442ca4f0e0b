"""What a session sends out: one-byte trigger codes, and the names of its LSL streams."""

from collections.abc import Iterable

import pandas as pd

MAX_STIMULUS_CODE = 249
NONWORD_CODE = 250
# Codes above NONWORD_CODE mark events other than stimuli.

# Each stream's `source_id` is "<its name>:<the session's id>".
MARKER_STREAM = "n400lab-markers"  # one JSON log record a sample
CODE_STREAM = "n400lab-codes"  # one integer trigger code a sample
SURPRISE_STREAM = "n400lab-surprise"


def source_id(stream: str, session_id: str) -> str:
    """Return the id that tells one session's stream from all others of its name."""
    return f"{stream}:{session_id}"


def code_table(plan: pd.DataFrame) -> tuple[str, dict[str, int]]:
    """Return the plan's column that a word's code stands for, and the code of each of its values.

    That is the word itself where there are few enough or no categories, else its category. Past 249, codes repeat.
    """
    words = plan[plan.kind == "word"]
    column = "text" if words.text.nunique() <= MAX_STIMULUS_CODE or (words.category == "").all() else "category"
    names: Iterable[str] = sorted(set(words[column]))
    return column, {name: 1 + index % MAX_STIMULUS_CODE for index, name in enumerate(names)}
