"""Compare `fit` with lmerTest on generated models: `python -m scripts.lmertest.compare [--models 500] [--fixtures]`.

It needs Rscript on the PATH, with the packages lmerTest and jsonlite. It fails if a model disagrees.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from scripts.lmertest.cases import generate
from study.errors import InputError
from tests.analysis.mixed.lmertest import CRITERION, differences, fit_case

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures" / "lmertest" / "generated.jsonl.gz"
FIXTURE_MODELS = 60
Record = dict[str, Any]


def ask_lmertest(cases: list[Record]) -> list[Record]:
    """Return lmerTest's answer to each case."""
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    command = ["Rscript", str(Path(__file__).with_name("answers.R"))]
    done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def judge(case: Record, answer: Record, folder: Path) -> tuple[str, str]:
    """Return a verdict and its grounds."""
    try:
        model = fit_case(case, folder)
    except InputError as error:
        return "both refuse" if "error" in answer else "we refuse", str(error)
    if "error" in answer:
        return "lmerTest refuses", answer["error"]
    found = differences(model, answer)
    if found and found[0].startswith("criterion") and model.criterion < answer["criterion"] - CRITERION:
        return "our criterion is lower", found[0]
    return "DISAGREE" if found else "agree", "; ".join(found[:3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--fixtures", action="store_true", help="keep the first answers that agree, for the tests")
    options = parser.parse_args()
    cases = [generate(options.first_seed + number) for number in range(options.models)]
    verdicts, agreed = Counter[str](), []
    with tempfile.TemporaryDirectory() as folder:
        for case, answer in zip(cases, ask_lmertest(cases), strict=True):
            verdict, grounds = judge(case, answer, Path(folder))
            verdicts[verdict] += 1
            if verdict == "agree":
                agreed.append(json.dumps({"case": case, "answer": answer}) + "\n")
            else:
                print(f"{case['seed']}: {case['formula']}\n    {verdict}: {grounds}")
    print(", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()))
    if options.fixtures:
        FIXTURES.write_bytes(gzip.compress("".join(agreed[:FIXTURE_MODELS]).encode(), mtime=0))
    sys.exit(verdicts["DISAGREE"] > 0)


if __name__ == "__main__":
    main()
