"""Words' surprisal and entropy, from a model of tokens.

A model marks a word's start by a space on its first token, but a word is known only once the space after it has come.
So a word's probability is that of its tokens, times that of a space after them, divided by that of the space before
them (Pimentel and Meister 2024; Oh and Schuler 2024).
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import torch

from model.learners.language_model.network import Network, Tree, cores_left_to_numpy
from model.learners.language_model.passages import Passage
from study.arrays import Floats
from study.errors import InputError
from study.reporting import note, progress

TREE_NODES = 512  # larger trees waste attention on other branches, and smaller ones multiply slowly
ROWS_IN_CACHE = 4
LOWEST_LOGIT = -60.0  # below the highest. Lower ones add nothing, and are slow to compute with
FEWEST_JUDGED, TOKENS_A_WORD, LETTERS_A_TOKEN = 10, 1.5, 3.2
Tokens = tuple[int, ...]


class Span(NamedTuple):
    """One word of one passage, and its tokens `start:stop` in a sequence."""

    passage: int
    word: int
    start: int
    stop: int
    spaced: bool
    """Whether its first token carries the space before it."""


class Scorer:
    """Scores passages, and runs the model once for each distinct beginning."""

    def __init__(self, name: str) -> None:
        self.network = Network(name)
        tokenizer = self.network.tokenizer
        before = tokenizer("a", add_special_tokens=False).input_ids[-1]
        decoded = tokenizer.backend_tokenizer.decode_batch([[before, token] for token in range(len(tokenizer))], True)
        self.opens_word = np.array([text.lstrip().startswith("a ") for text in decoded])
        if not self.opens_word.any():
            raise InputError(f'"{name}" has no token that begins a new word. Use another model.')

    @cores_left_to_numpy()
    def score(self, passages: Sequence[Passage]) -> list[Floats]:
        """Return words x (surprisal, entropy) for each passage, in nats."""
        values = [np.empty((len(passage.words), 2)) for passage in passages]
        sequences = self._sequences(passages)
        self._note_foreign_words(passages, [span for spans in sequences.values() for span in spans])
        for tree, words in progress(list(self._trees(sequences)), "Language model"):
            wanted = sorted({node for _, nodes in words for node in nodes})
            row_of = {node: row for row, node in enumerate(wanted)}
            logits = self.network.logits(tree, wanted)
            log_total, entropy = self._summaries(logits)
            for span, nodes in words:
                rows, spaced = [row_of[node] for node in nodes], int(span.spaced)
                chosen = logits.numpy()[rows[:-1], [tree.tokens[node] for node in nodes[1:]]]
                inside = chosen.sum(dtype=np.float64) - log_total[rows[0], spaced] - log_total[rows[1:], 0].sum()
                values[span.passage][span.word] = -inside - log_total[rows[-1], 1], entropy[rows[0], spaced]
        return values

    def _note_foreign_words(self, passages: Sequence[Passage], spans: list[Span]) -> None:
        """A model cuts the words of a language that it hardly knows into many short tokens."""
        pieces = {passages[span.passage].words[span.word]: span.stop - span.start for span in spans}
        pieces = {word: count - sum(not letter.isalpha() for letter in word) for word, count in pieces.items()}
        tokens, letters = sum(pieces.values()), sum(map(str.isalpha, "".join(pieces)))
        if len(pieces) >= FEWEST_JUDGED and tokens > max(TOKENS_A_WORD * len(pieces), letters / LETTERS_A_TOKEN):
            note(
                f'Warning: "{self.network.name}" cuts your words into {tokens / len(pieces):.1f} pieces on average, '
                "so it probably does not know their language. Its surprisal then reflects spelling more than "
                "meaning. Use a model of your language."
            )

    def _sequences(self, passages: Sequence[Passage]) -> dict[Tokens, list[Span]]:
        """Return the sequences to run. Past the model's window, they start again every half window."""
        network, tokenizer = self.network, self.network.tokenizer
        pieces = [[context, *words] if context else list(words) for context, words in passages]
        encodings = tokenizer(list(map(" ".join, pieces)), add_special_tokens=False, verbose=False).encodings
        room = network.window - 1
        step = room // 2
        sequences: dict[Tokens, list[Span]] = defaultdict(list)
        for number, (passage, texts, encoding) in enumerate(zip(passages, pieces, encodings, strict=True)):
            tokens, starts = encoding.ids, [start for start, _ in encoding.offsets]
            ends = accumulate(len(text) + 1 for text in texts)
            bounds = [0, *(bisect_left(starts, end - 1) for end in ends)][-len(passage.words) - 1 :]
            windows: dict[int, list[Span]] = defaultdict(list)
            for word, (start, stop) in enumerate(pairwise(bounds)):
                unknown = tokenizer.unk_token_id in tokens[start:stop]
                if unknown or not 0 < stop - start <= step or (start and not self.opens_word[tokens[start]]):
                    raise InputError(
                        f'"{network.name}" cannot spell "{passage.words[word][:60]}" as a word of 1 to {step} known '
                        "tokens. Check the word, or use a model of its language."
                    )
                cut = max(0, -((room - stop) // step)) * step
                spaced = bool(self.opens_word[tokens[start]])
                windows[cut].append(Span(number, word, start - cut + 1, stop - cut + 1, spaced))
            for cut, spans in windows.items():
                sequences[(network.start, *tokens[cut : cut + spans[-1].stop - 1])] += spans
        return sequences

    def _trees(self, sequences: dict[Tokens, list[Span]]) -> Iterator[tuple[Tree, list[tuple[Span, list[int]]]]]:
        """Yield trees with their words. A word has the node before it, and then those of its tokens."""
        tree = Tree()
        words: list[tuple[Span, list[int]]] = []
        for sequence in sorted(sequences):
            shared, size = tree.shared(sequence), len(tree.tokens)
            too_large = size + len(sequence) - shared > self.network.tree_size
            if shared < size and (too_large or size > max(TREE_NODES, 8 * shared)):
                yield tree, words
                tree, words = Tree(), []
            path = tree.add(sequence)
            words += [(span, path[span.start - 1 : span.stop]) for span in sequences[sequence]]
        yield tree, words

    def _summaries(self, logits: torch.Tensor) -> tuple[Floats, Floats]:
        """Return each row's log of summed exponentials, and its entropy: of all tokens, and of words' first ones."""
        sets = torch.ones(2, logits.shape[1])
        sets[1] = torch.tensor(np.pad(self.opens_word, (0, logits.shape[1]))[: logits.shape[1]])
        highest, sums = logits.amax(1, keepdim=True), []
        for rows, top in zip(logits.split(ROWS_IN_CACHE), highest.split(ROWS_IN_CACHE), strict=True):
            shifted = (rows - top).clamp_(min=LOWEST_LOGIT)
            weights = shifted.exp()
            sums.append(torch.stack([sets @ weights.T, sets @ shifted.mul_(weights).T]))
        total, weighted = torch.cat(sums, 2).double().numpy().transpose(0, 2, 1)
        return np.log(total) + highest.numpy(), np.log(total) - weighted / total
