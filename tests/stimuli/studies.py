"""Small studies and lists for the tests of lists and plans."""

import yaml

from stimuli.lists.word_lists import StimulusLists

ANIMALS = ["dog", "horse", "sheep", "rabbit", "tiger"]
FRUIT = ["apple", "pear", "cherry", "lemon", "banana"]
WORDS = "word,category\n" + "".join([*(f"{w},animal\n" for w in ANIMALS), *(f"{w},fruit\n" for w in FRUIT)])
NONWORDS = "word\nblorvish\ntrumkel\n"
SMALL = {"run_lengths": [3, 4], "repetitions": 7, "blocks": 2, "catch_trials": 4, "practice_trials": 0}


def numbered_lists(sizes, nonwords=220):
    words = {f"c{category:03}": [f"w{category}-{n}" for n in range(size)] for category, size in enumerate(sizes)}
    return StimulusLists(words, [f"n{n}" for n in range(nonwords)])


def write_study(folder, words=WORDS, nonwords=NONWORDS, stimuli=None, **sections):
    (folder / "stimuli").mkdir(parents=True, exist_ok=True)
    (folder / "stimuli" / "words.csv").write_text(words, encoding="utf-8", newline="")
    (folder / "stimuli" / "nonwords.csv").write_text(nonwords, encoding="utf-8")
    config = {"stimuli": {"language": "en", **(stimuli or {})}, "design": SMALL, **sections}
    (folder / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return folder
