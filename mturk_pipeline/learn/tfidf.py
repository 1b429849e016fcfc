"""Word and character n-grams, weighted by how rare they are in the training text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.learn.ngrams import Matrix, count_terms, ngrams, normalised

WORD_LENGTHS = (1, 2)
CHARACTER_LENGTHS = (2, 3, 4, 5)
# Of each kind, the most widespread. It bounds a model's size and the time to fit it.
MOST_TERMS = 100_000

_WORD_OR_SIGN = re.compile(r"\w+(?:'\w+)*|[^\w\s]")


def word_ngrams(text: str) -> set[str]:
    return set(ngrams(_WORD_OR_SIGN.findall(normalised(text)), WORD_LENGTHS))


def character_ngrams(text: str) -> set[str]:
    """Runs of characters within a word, with a space to mark each of its ends."""
    return {
        padded[start : start + length]
        for padded in (f" {word} " for word in normalised(text).split())
        for length in CHARACTER_LENGTHS
        for start in range(len(padded) - length + 1)
    }


@dataclass(frozen=True, slots=True)
class TfidfFeatures:
    """A term counts once in a text. Words and characters are each scaled to unit length."""

    words: Sequence[str]
    characters: Sequence[str]
    # For the words, then the characters: 1 + ln((1 + texts) / (1 + texts with the term)).
    rarity: Floats

    @classmethod
    def fit(cls, texts: Sequence[str]) -> "TfidfFeatures":
        words, characters = _spread(texts, word_ngrams), _spread(texts, character_ngrams)
        spread = np.array([*words.values(), *characters.values()])
        return cls(list(words), list(characters), 1 + np.log((1 + len(texts)) / (1 + spread)))

    def __len__(self) -> int:
        return len(self.rarity)

    def transform(self, texts: Sequence[str]) -> Matrix:
        words = count_terms(map(word_ngrams, texts), self.words)
        characters = count_terms(map(character_ngrams, texts), self.characters)
        word_rarity, character_rarity = np.split(self.rarity, [len(self.words)])
        blocks = [_weighted(words, word_rarity), _weighted(characters, character_rarity)]
        return sparse.hstack(blocks, format="csr")


def _spread(texts: Sequence[str], terms_in: Callable[[str], set[str]]) -> dict[str, int]:
    """The number of texts that hold each term, the largest first and ties alphabetically."""
    spread = Counter(term for text in texts for term in terms_in(text))
    return dict(sorted(spread.items(), key=lambda entry: (-entry[1], entry[0]))[:MOST_TERMS])


def _weighted(present: Matrix, rarity: Floats) -> Matrix:
    weighted = present @ sparse.diags(rarity)
    lengths = sparse.linalg.norm(weighted, axis=1)
    return sparse.diags(1 / np.where(lengths > 0, lengths, 1)) @ weighted
