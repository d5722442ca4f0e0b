"""Every command and its Python function, on a small input and on ten times the usual size. It prints Markdown.

A function is timed once it is imported, and only where its command is quick enough for the start to matter.
Arguments choose among the groups: lists, sessions, tables, live, semantics.
"""

import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import wordfreq
import yaml

from benchmarks.analyze import simulated_trials
from benchmarks.timing import command, python
from experiment.equipment.displays import require_display
from stimuli.new_study import init_study
from tests.experiment import live

SMALL = {"repetitions": 3, "blocks": 2, "catch_trials": 20}
# A study's categories and design.
DESIGNS = {
    "320 trials": (10, SMALL),
    "3,200 trials": (10, {}),
    "32,000 trials": (10, {"repetitions": 300, "catch_trials": 2000}),
    "3,200 trials, 100 categories": (100, {"repetitions": 3}),
}
SMALL_CAP = {"channels": 15, "sampling_rate": 128}
QUICK = 6
FORMULA = "amplitude ~ x + (1 | subject) + (1 | item)"
OVER_TIME = "eeg ~ bayesian_surprise + length + (1 | item)"
TIMED_CALL = """import n400lab, time
{function} = n400lab.{function}
start = time.perf_counter()
{call}
print(time.perf_counter() - start)"""


def row(line: str | list[str], size: str, call: str, *, fresh: str = "out") -> None:
    """Time a command line and then its call. What they make in `fresh` is removed before each."""
    arguments = line.split() if isinstance(line, str) else line
    remove(fresh)
    cost, seconds = command(*arguments), ""
    if cost.seconds < QUICK:
        remove(fresh)
        timed = python("-c", TIMED_CALL.format(function=call.partition("(")[0], call=call))
        seconds = f"{float(timed.output.split()[-1]):.2f}"
    name = " ".join([*arguments[: 1 + (arguments[0] == "semantics")], *{"--optimize"}.intersection(arguments)])
    print(f"| `{name}` | {size} | {cost.seconds:.1f} | {seconds} | {cost.gigabytes:.2f} |", flush=True)


def remove(name: str) -> None:
    shutil.rmtree(name) if Path(name).is_dir() else Path(name).unlink(missing_ok=True)


def make_study(categories: int, design: dict[str, int], **sections: object) -> None:
    """Make the study `s` from random words, and a pool with three times as many."""
    remove("s")
    init_study(Path("s"))
    words = random.Random(7).sample([w for w in wordfreq.top_n_list("de", 30_000) if w.isalpha()], 30 * categories)
    pool = pd.DataFrame({"word": words, "category": [f"c{index % categories}" for index in range(len(words))]})
    pool.to_csv("pool.csv", index=False)
    pool[: 10 * categories].to_csv("s/stimuli/words.csv", index=False)
    config = {"design": design, "simulation": SMALL_CAP} | sections
    Path("s/config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")


def lists() -> None:
    print(f"| `--help` | | {command('--help').seconds:.2f} | | |")
    row("init out", "", "init_study('out')")
    for example in ("sentences", "pictures", "tones"):
        row(f"init s --example {example}", example, f"init_study('s', example='{example}')", fresh="s")
        row("pilot s", example, "pilot_study('s')")
    for size, (categories, design) in DESIGNS.items():
        make_study(categories, design)
        row("design s", size, "design_study('s')")
        row("design s --optimize tau", size, "design_study('s', optimize='tau')")
        row("design s --optimize measures", f"{size}, measures", "design_study('s', optimize='measures')")
        row("pilot s", size, "pilot_study('s')")
        row("power s", size, "power('s')")
        if size != "320 trials":
            row("nonwords s --out out", size, "make_nonwords('s', out='out')")
        if size.startswith("3,200"):
            row("match s pool.csv --out out", f"{30 * categories:,} words", "match_words('s', 'pool.csv', out='out')")
    make_study(10, {})
    row("power s --subjects 400", "400 subjects", "power('s', subjects=[400])")


def sessions() -> None:
    for subjects, name in [(2, "320 trials"), (400, "320 trials"), *((1, name) for name in list(DESIGNS)[1:])]:
        make_study(*DESIGNS[name])
        size = f"{subjects} × {name}"
        row(f"simulate s --subjects {subjects}", size, f"simulate('s', subjects={subjects})", fresh="s/sessions")
        row("analyze s", size, "analyze('s')", fresh="s/results")
        row("analyze s --roi Cz", f"{size}, new ROI", "analyze('s', roi=['Cz'])")
        for overlap in (False, True):
            line = ["fit", "s", OVER_TIME, "--out", "out", *["--overlap"] * overlap]
            if subjects < 400:
                row(line, f"{size}, eeg{', overlap' * overlap}", f"fit_eeg('s', '{OVER_TIME}', out='out', {overlap=})")
        row("export s out", size, "export_bids('s', 'out')")
        row("import s out", size, "import_recordings('s', 'out')", fresh="s/sessions")


def tables() -> None:
    for subjects, each, categories in [(1, 300, 10), (40, 3000, 10), (400, 3000, 10), (4, 30_000, 10), (40, 3000, 100)]:
        trials = simulated_trials(subjects, each, categories)
        trials.assign(x=trials.index % 7, group=trials.groupby("subject").ngroup() % 2).to_csv("t.csv", index=False)
        size = f"table of {subjects} × {each:,} trials, {categories} categories"
        row("analyze t.csv --out out", size, "analyze('t.csv', out='out')")
        if (subjects, categories) == (40, 10):
            row("analyze t.csv --out out --measure x", f"{size}, measure", "analyze('t.csv', out='out', measure='x')")
            row("analyze t.csv --out out --by group", f"{size}, by", "analyze('t.csv', out='out', by='group')")
        row("surprise t.csv --out out", size, "add_surprise('t.csv', out='out')")
        formula = FORMULA if subjects > 1 else FORMULA.replace(" + (1 | subject)", "")
        row(["fit", "t.csv", formula], size, f"fit('t.csv', '{formula}')")


def live_sessions() -> None:
    require_display(virtual_will_do=True)
    row("demo out", "", "demo('out')")
    for size, design in DESIGNS.items():
        make_study(*design, recording={"source": "none"})
        row("check s", size, "check_study('s')")
        make_study(*design, lsl={"page_port": 0})
        start = time.perf_counter()
        with live.running(Path("s"), "--simulate") as run:
            run.wait_for_record("screen", name="instructions")
            print(f"| `run`, to the instructions | {size} | {time.perf_counter() - start:.1f} | | |", flush=True)
            run.kill_presenter()


def semantics() -> None:
    row("semantics demo out", "The chapter", "reproduce_chapter('out')")
    Path("out").rename("c")
    row("semantics init out", "", "copy_example('out')")
    for count in (10_000, 100_000):
        size, option = f"{count:,} observations", f"--observations {count}"
        call = f"sample_world('c/world.yaml', observations={count}, out='out')"
        row(f"semantics sample c/world.yaml --out out {option}", size, call)
        call = f"query(n400lab.open_space('c/world.yaml', observations={count}), 'pay(john)')"
        row(f"semantics query c/world.yaml pay(john) {option}", size, call)
        call = f"train_network('c/world.yaml', 'c/grammar.yaml', observations={count}, out='out.npz')"
        row(f"semantics train c/world.yaml c/grammar.yaml --out out.npz {option}", size, call, fresh="out.npz")
    reading = "read_sentence(n400lab.load_network('c/network.npz'), 'john')"
    row("semantics read c/network.npz john", "", reading)
    row("semantics plot c/network.npz john --out out.png", "", f"plot_reading(n400lab.{reading}, 'out.png')")
    Path("m.csv").write_text("word,formula\n" + "".join(f"w{n},pay(john)\n" for n in range(1000)), encoding="utf-8")
    call = "write_word_vectors(n400lab.open_space('c/world.yaml', observations=500), 'm.csv', out='out')"
    row("semantics vectors c/world.yaml m.csv --out out", "1,000 words", call)
    make_study(10, {}, model={"network": "../c/network.npz"})
    for count in (176, 5000):
        call = f"plan_sentences('s', seed=1, sentences={count}, out='out')"
        row(f"semantics plan s --seed 1 --out out --sentences {count}", f"{count:,} sentences", call)


GROUPS = {"lists": lists, "sessions": sessions, "tables": tables, "live": live_sessions, "semantics": semantics}

if __name__ == "__main__":
    print("| Command | Input | Command, s | Python, s | GB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for group in sys.argv[1:] or GROUPS:
            GROUPS[group]()
