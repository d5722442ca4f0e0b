import pandas as pd
import pytest

from experiment.equipment.stimulus_check import require_glyphs
from experiment.presentation.texts import load_texts
from study.errors import InputError
from study.settings import Settings


def check(word, **texts):
    settings = Settings()
    require_glyphs(
        pd.DataFrame({"text": ["Hund", word]}), load_texts(None, settings).model_copy(update=texts), settings
    )


def test_character_that_the_font_lacks_is_named_with_its_place():
    check("Größe")
    with pytest.raises(InputError, match=r'lacks "犬" \(U\+72AC\) in "Hund犬"'):
        check("Hund犬")
    with pytest.raises(InputError, match=r'lacks "犬" .* in the instructions'):
        check("Katze", paused="犬")
