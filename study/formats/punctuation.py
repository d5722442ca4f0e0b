"""Words as they stand in sentences."""

import unicodedata


def bare(word: str) -> str:
    """Return a word without the punctuation around it."""
    return word.strip("".join(character for character in word if unicodedata.category(character)[0] in "PZ"))
