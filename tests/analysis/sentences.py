"""A small simulated study of sentences."""

import numpy as np
import pandas as pd


def latin_square(subjects=12, items=24, *, conditions=("expected", "odd"), effects=(0, -3), seed=0):
    """Return sentences of three words, of which the last is the target. Each subject reads one version of an item."""
    rng, rows = np.random.default_rng(seed), []
    for subject in range(subjects):
        for item in rng.permutation(items):
            version = (item + subject) % len(conditions)
            for position, text in enumerate(["the", f"verb{item}", f"noun{item}-{version}"], 1):
                own = {"item": f"i{item}", "sentence": f"i{item}-{version}", "condition": conditions[version]}
                own |= {"position": position, "text": text, "target": int(position == 3), "cloze": 0.8 * (version == 0)}
                rows.append({"subject": f"s{subject}", **own, "amplitude": effects[version] * (position == 3)})
    table = pd.DataFrame(rows).astype({"position": "Int64"})
    table["amplitude"] += rng.normal(0, 3, len(table))
    return table.assign(trial=table.groupby("subject").cumcount() + 1, category="")
