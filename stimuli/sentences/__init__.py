"""Sentences, shown word by word: from a table, or from a network's grammar."""
