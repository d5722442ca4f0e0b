"""Seeded formulas and untidy simulated tables, for comparing `fit` with lmerTest."""

import random
from typing import Any

import numpy as np
import pandas as pd

LEVELS = [
    ["related", "unrelated", "neutral"],
    ["Zwiebeln", "Äpfel", "Birnen", "äußere"],
    ["b", "A", "a", "B"],
    ["high cloze", "high-cloze low", "High_x", "none"],
    ["L10", "L2", "L1"],
    ["été", "etre", "Être", "zèbre"],
    ["+1 SD", "-1 SD", "(mean)"],
    ["null", "x:y", "[z]"],
]
WORDS = ["up", "up.", "The", "the", "cup", "tea,", "tea", "none", "null", "bars", "Öl", "it's", "of", "in", "a", "A"]
NUMBERS = ["x", "x", "z", "z", "`word length`", "scale(x)", "scale(z, scale = FALSE)", "log(z)", "I(x^2)", "I(2*x+z)"]
NUMBERS += ["poly(z, 2)", "poly(z,2,raw=TRUE)", "sqrt(z + 0.50)", "scale(log10(z))", "I(z/1e5)", "abs(x - 1)", "year"]
FACTORS = ["a", "a", "a", "b", "b", "b", "c", "flag", "soa", "factor(soa)", "as.factor(list)", "list", "I(x > 0)"]
SUMS = ["{0}", "{0} + {1}", "{0} * {1}", "{0} * {1}", "{0} * {1} + {2}", "{0} * {1} * {2}", "({0} + {1} + {2})^2"]
SUMS += ["{0}:{1}", "{0} / {1}", "{1} + {0}:{1}", "{0}:{1} + {1} + {0}", "0 + {0} + {1}", "{0} * {1} - 1", "1"]
SUMS += ["{0} * {1} * {2} - {0}:{1}:{2}", "{0} * ({1} + {2})", "0 + {0}:{1}", "{2} + {0}:{1}", "{0} + {1} %in% {0}"]
SUMS += ["({0} + {1}) / {2}", "{0} * {1} - {0}", "{0} + {1} + {0}:{1}:{2}"]
INTERCEPTS = ["(1 | subject)", "(1|subject) + (1|item)", "(1 | item) + (1 | subject)", "(1 | subject/session)"]
INTERCEPTS += ["(1 | subject) + (1 | subject:b)", "(1 | item)"]
SLOPES = ["(1 + x | subject)", "(x | subject) + (1 | item)", "(x || subject)", "(b | subject)", "(0 + b | subject)"]
SLOPES += ["(1 | subject) + (0 + scale(x) | subject) + (1 | item)", "(x + b | subject)", "(x | subject) + (x || item)"]
FILTERS = ["z < 4", "session != 2 | x > 0", "!(subject %in% c(1, 2)) & `word length` >= 4", "!is.na(z)"]


def generate(seed: int) -> dict[str, Any]:
    """Return a case: a table as CSV text, how to load it, a formula, and the options of `fit`."""
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    table = _table(choose, rng)
    pool = FACTORS + (NUMBERS if choose.random() < 0.75 else [])
    chosen: list[str] = []
    while len(chosen) < 3:
        variable = choose.choice(pool)
        if not any(name in other and name in variable for other in chosen for name in ("soa", "list", "z")):
            chosen = list(dict.fromkeys([*chosen, variable]))
    shape = choose.choice(SUMS)
    response = choose.choice(["y"] * 6 + ["scale(y)", "log(y + 100)", "y - x"])
    formula = f"{response} ~ {shape.format(*chosen)} + {choose.choice(choose.choice([INTERCEPTS, SLOPES]))}"
    case: dict[str, Any] = {"seed": seed, "formula": formula, "reml": choose.random() < 0.75, "where": None}
    case |= {"frame": choose.random() < 0.4, "text": [], "categories": {}, "ordered": choose.random() < 0.4}
    case |= {"coding": {}, "reference": {}}
    if choose.random() < 0.2:
        case["where"] = choose.choice([*FILTERS, f"c != '{table.c[0]}'"])
    if case["frame"]:
        case["text"], table["flag"] = ["list"], table.flag.str.upper()
        if choose.random() < 0.5:
            case["categories"] = {"a": [*choose.sample(sorted(set(table.a)), table.a.nunique()), "unused"]}
    for name in sorted({"a", "b", "soa"}.intersection(v for i, v in enumerate(chosen) if f"{{{i}}}" in shape)):
        if name not in case["categories"]:
            case |= _coded(case, name, sorted(map(str, set(table[name]))), random.Random(f"{seed}{name}"))
    for name in choose.sample(["y", "y", "x", "a", "subject", "item", "flag", "soa", "z"], choose.randrange(4)):
        if name != "z" or "poly" not in formula:  # R refuses that
            table[name] = table[name].astype(object).mask(rng.random(len(table)) < 0.05 + 0.1 * (table.z > 3))
    return case | {"csv": table.to_csv(index=False, na_rep=choose.choice(["NA", "NA", ""]), lineterminator="\n")}


def _table(choose: random.Random, rng: np.random.Generator) -> pd.DataFrame:
    n, subjects = choose.randrange(150, 330), choose.randrange(8, 18)
    subject = rng.choice(subjects, n, p=rng.dirichlet(np.full(subjects, 6)))
    item, x, b = rng.integers(len(WORDS), size=n), rng.normal(0.5, 1, n).round(2), rng.integers(2, size=n)
    names, others = choose.sample(LEVELS, 2)
    a = rng.choice(len(names), n, p=rng.dirichlet(np.full(len(names), 12)))
    if choose.random() < 0.08:
        b[a == 1] = 0  # an empty cell
    session = rng.integers(1, 4, n)
    spread = rng.choice([0, 0.5, 1, 1, 2], 5)
    y = rng.normal(0, 1, subjects)[subject] * (0.3 + spread[0]) + rng.normal(0, spread[1], len(WORDS))[item]
    y += x * rng.normal(0.4, spread[2], subjects)[subject] + b * rng.normal(0.3, spread[3], subjects)[subject]
    y += rng.normal(0, spread[4] / 2, (subjects, 4))[subject, session] + 0.3 * a + rng.normal(0, 1.5, n)
    columns = {
        "subject": subject + 1,
        "item": np.array(WORDS)[item] if choose.random() < 0.5 else 7 * item,
        "session": session,
        "a": np.array(names)[a],
        "b": np.array(choose.choice([["u", "v"], ["yes", "No"], ["öd", "pur"]]))[b],
        "c": rng.choice(others[:3], n),
        "flag": np.array(choose.choice([["FALSE", "TRUE"], ["False", "True"]]))[rng.integers(2, size=n)],
        "soa": rng.choice(choose.choice([[50, 200, 1000], [0.5, 1.0, 10.0], [-1, 1]]), n),
        "list": rng.choice([2, 10, 3], n),
        "x": x,
        "z": rng.lognormal(0.7, 0.5, n).round(2),
        "word length": rng.integers(3, 10, n),
        "year": rng.integers(1980, 2010, n),
        "y": y.round(2),
    }
    if choose.random() < 0.2:
        columns["rejected"] = (rng.random(n) < 0.1).astype(int)
    return pd.DataFrame(columns)


def _coded(case: dict[str, Any], name: str, levels: list[str], choose: random.Random) -> dict[str, Any]:
    levels = [level.removesuffix(".0") for level in levels]
    kind = choose.choice(["", "", "", "reference", "sum", "sum", "helmert", "polynomial", "own"])
    if kind == "reference":
        return {"reference": case["reference"] | {name: choose.choice(levels)}}
    own = {f"k{k}": {level: round(choose.uniform(-1, 1), 2) for level in levels} for k in range(1, len(levels))}
    return {"coding": case["coding"] | {name: own if kind == "own" else kind}} if kind else {}
