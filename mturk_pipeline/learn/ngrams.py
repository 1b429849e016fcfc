"""The features of Cocos et al. (2015): counts of the most frequent n-grams, and the length."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mturk_pipeline.consensus.votes import Ints

# Rows are texts and columns are features, in SciPy's compressed sparse row form.
Matrix = Any

# How many n-grams of each length are kept.
KEPT = {1: 500, 2: 300, 3: 100}

_WORD = re.compile(r"\w+(?:'\w+)*")


def normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def tokens(text: str) -> list[str]:
    """Every word, however short or common: "no" and "not" often decide the class."""
    return _WORD.findall(normalised(text))


def ngrams(words: Sequence[str], lengths: Iterable[int]) -> list[str]:
    return [
        " ".join(words[start : start + length])
        for length in lengths
        for start in range(len(words) - length + 1)
    ]


def count_terms(rows: Iterable[Iterable[str]], terms: Sequence[str]) -> Matrix:
    """How often each of `terms` occurs in each row. Other terms are passed over."""
    column = {term: index for index, term in enumerate(terms)}
    columns: list[int] = []
    ends = [0]
    for row in rows:
        columns.extend(column[term] for term in row if term in column)
        ends.append(len(columns))
    counts = sparse.csr_matrix(
        (np.ones(len(columns)), columns, ends), shape=(len(ends) - 1, len(terms))
    )
    counts.sum_duplicates()
    return counts


@dataclass(frozen=True, slots=True)
class NgramFeatures:
    """One column for each n-gram of words, and a last one for the number of tokens."""

    words: Sequence[str]

    def __len__(self) -> int:
        return len(self.words) + 1

    def transform(self, texts: Sequence[str]) -> Matrix:
        rows = [tokens(text) for text in texts]
        return _with_lengths(count_terms((ngrams(row, KEPT) for row in rows), self.words), rows)


class NgramCounts:
    """Every n-gram of some texts, counted once, from which any subset picks its own features."""

    def __init__(self, texts: Sequence[str]) -> None:
        words = [tokens(text) for text in texts]
        rows = [ngrams(row, KEPT) for row in words]
        self._terms = sorted({term for row in rows for term in row})
        lengths = np.array([term.count(" ") + 1 for term in self._terms])
        self._columns_by_length = {length: np.flatnonzero(lengths == length) for length in KEPT}
        self.matrix = _with_lengths(count_terms(rows, self._terms), words)

    def columns(self, rows: Ints) -> Ints:
        """The columns of `matrix` that training on these rows keeps. No other row has a say."""
        frequency = np.asarray(self.matrix[rows].sum(axis=0)).ravel()
        kept = []
        for length, columns in self._columns_by_length.items():
            present = columns[frequency[columns] > 0]
            # The terms are sorted, so a stable sort breaks ties alphabetically.
            kept.append(present[np.argsort(-frequency[present], kind="stable")[: KEPT[length]]])
        return np.concatenate([*kept, [len(self._terms)]])

    def features(self, columns: Ints) -> NgramFeatures:
        return NgramFeatures([self._terms[column] for column in columns[:-1]])


def _with_lengths(counts: Matrix, words: Sequence[Sequence[str]]) -> Matrix:
    lengths = np.array([len(row) for row in words], dtype=float).reshape(-1, 1)
    return sparse.hstack([counts, sparse.csr_matrix(lengths)], format="csr")
