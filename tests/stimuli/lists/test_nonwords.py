import math
import re
import unicodedata
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import wordfreq
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from stimuli.lists.lexicon import load_lexicon
from stimuli.lists.nonwords import make_nonwords
from stimuli.lists.spelling import Inflections
from stimuli.lists.surface import compare_surfaces
from stimuli.new_study import init_study
from study.errors import InputError
from study.settings.design import StimuliSettings
from tests.stimuli.studies import write_study
from tests.support import n400lab

FRENCH = """merle moineau aigle faucon pigeon perroquet héron corbeau cygne hibou pomme poire prune cerise mangue melon
citron banane raisin abricot marteau burin pince perceuse pelle hache râteau bêche rabot truelle chaise table canapé lit
tabouret banc étagère armoire commode fauteuil chemise veste pantalon jupe robe chaussette gant écharpe manteau blouse
voiture camion bus tramway train vélo scooter tracteur taxi wagon piano violon guitare flûte trompette tambour harpe
hautbois tuba banjo bras jambe coude genou cheville poignet épaule pouce menton cou médecin boulanger boucher plombier
pilote fermier dentiste tailleur serveur facteur carotte oignon chou épinard poireau céleri radis navet laitue
brocoli"""


def forest_auc(words, nonwords, language):
    """A second opinion, with another classifier and another count of syllables and trigrams."""
    corpus = "".join(f"^^{word}$" for word in wordfreq.top_n_list(language, 20_000))
    seen = Counter(corpus[start : start + size] for size in (2, 3) for start in range(len(corpus)))
    rows = []
    for text in map(str.casefold, [*words, *nonwords]):
        plain, padded = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)), f"^^{text}$"
        syllables = len(re.findall("[aeiouy]+", plain)) - (language != "de" and bool(re.search("[^aeiouyl]e$", text)))
        logs = [math.log((seen[padded[n : n + 3]] + 0.1) / (seen[padded[n : n + 2]] + 3)) for n in range(len(text) + 1)]
        rows.append([len(text), syllables, plain != text, np.mean(logs), min(logs)])
    forest, folds = (
        RandomForestClassifier(20, min_samples_leaf=3, random_state=0),
        StratifiedKFold(5, shuffle=True, random_state=0),
    )
    return cross_val_score(forest, rows, np.arange(len(rows)) >= len(words), cv=folds, scoring="roc_auc").mean()


@pytest.mark.parametrize("language", ["de", "en", "fr"])
def test_new_and_shipped_nonwords_cannot_be_spotted_and_are_no_words(tmp_path, language):
    if language == "fr":
        rows = "".join(f"{word},c{number // 10}\n" for number, word in enumerate(FRENCH.split()))
        write_study(tmp_path, "word,category\n" + rows, stimuli={"language": "fr"})
    else:
        init_study(tmp_path, language=language)
    made, words = make_nonwords(tmp_path, count=220), pd.read_csv(tmp_path / "stimuli/words.csv").word
    assert made.surface.auc <= 0.6
    for texts in [made.texts, *[pd.read_csv(tmp_path / "stimuli/nonwords.csv").word] * (language != "fr")]:
        assert len(set(texts)) == 220 and not any(wordfreq.word_frequency(text, language) for text in texts)
        assert forest_auc(words, texts, language) <= 0.6


def test_nonwords_are_seeded_and_on_request_far_from_every_word(tmp_path):
    study = write_study(tmp_path)
    texts = make_nonwords(study, count=20, seed=4, no_neighbours=True, out=tmp_path / "new.csv").texts
    assert texts == pd.read_csv(tmp_path / "new.csv").word.tolist()
    assert texts == make_nonwords(study, count=20, seed=4, no_neighbours=True).texts
    assert texts != make_nonwords(study, count=20, no_neighbours=True).texts
    lexicon = list(wordfreq.iter_wordlist("en"))
    assert process.cdist(texts, lexicon, scorer=Levenshtein.distance, score_cutoff=1, dtype=np.uint8).min() > 1
    assert min(Levenshtein.distance(*pair) for pair in combinations(texts, 2)) > 1


def test_nonwords_have_the_words_capitals_hyphens_and_spaces(tmp_path):
    study = write_study(tmp_path, "word,category\nT-shirt,a\nGUITAR,b\nwater melon,c\n")
    n400lab("nonwords", study, "--count", 3, "--out", tmp_path / "new.csv")
    texts = pd.read_csv(tmp_path / "new.csv").word.str.replace("[a-z]+", "a", regex=True)
    assert set(texts.str.replace("[A-Z]+", "A", regex=True)) == {"A-a", "A", "a a"}


def test_forms_of_known_words_that_the_lexicon_lacks_are_recognised(tmp_path):
    lexicon = load_lexicon(tmp_path, StimuliSettings(language="fr"))
    assert "viciait" not in lexicon
    assert list(map(Inflections(lexicon).could_make, ["viciait", "blorgait"])) == [True, False]


def test_surface_test_sees_a_planted_cue_and_seldom_tells_words_from_words(tmp_path):
    lexicon = load_lexicon(tmp_path, StimuliSettings(language="de"))
    pool, rng = [word for word in wordfreq.top_n_list("de", 9000) if word.isalpha()], np.random.default_rng(0)
    draws = [rng.choice(pool, 200, replace=False).tolist() for _ in range(20)]
    assert sum(compare_surfaces(texts[:100], texts[100:], None).gives_away for texts in draws) <= 2
    found = compare_surfaces(draws[0][:100], [text.replace("e", "é") for text in draws[0][100:]], lexicon)
    assert found.gives_away and found.features.auc["diacritics"] > 0.8


def test_lexicon_that_gives_too_few_nonwords_is_refused_and_no_list_is_overwritten(tmp_path):
    study = write_study(tmp_path)
    (study / "lex.txt").write_text("dog\nfig\n", encoding="utf-8")
    with pytest.raises(InputError, match="too few non-words"):
        make_nonwords(study, lexicon=study / "lex.txt")
    with pytest.raises(InputError, match="nothing was changed"):
        make_nonwords(study, out=study / "stimuli/nonwords.csv")
