from collections import Counter

import numpy as np
from hypothesis import given, strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from mturk_pipeline.learn.ngrams import NgramCounts, tokens


def fitted(texts, rows=None):
    counts = NgramCounts(texts)
    columns = counts.columns(np.arange(len(texts)) if rows is None else np.array(rows))
    return counts.features(columns), counts.matrix[:, columns].toarray()


def wordy_texts():
    rng = np.random.default_rng(0)
    return [" ".join(f"w{n}" for n in rng.zipf(1.2, 12) % 2000) for _ in range(400)]


def test_stop_words_and_single_letters_are_tokens():
    assert tokens("No, it isn’t a 3 mm CYST.") == ["no", "it", "isn't", "a", "3", "mm", "cyst"]


def test_there_are_500_unigrams_300_bigrams_100_trigrams_and_the_length():
    features, matrix = fitted(wordy_texts())
    assert Counter(len(term.split()) for term in features.words) == {1: 500, 2: 300, 3: 100}
    assert len(features) == matrix.shape[1] == 901
    assert set(matrix[:, -1]) == {12}


def test_the_features_are_scikit_learns_counts_by_frequency_and_then_alphabetically():
    texts = wordy_texts()
    features, matrix = fitted(texts)
    terms, columns = [], []
    for length, kept in ((1, 500), (2, 300), (3, 100)):
        theirs = CountVectorizer(token_pattern=r"\w+", ngram_range=(length, length))
        counts = theirs.fit_transform(texts).toarray()
        frequency = counts.sum(axis=0)
        top = sorted(theirs.vocabulary_.items(), key=lambda each: (-frequency[each[1]], each[0]))
        terms += [term for term, _ in top[:kept]]
        columns.append(counts[:, [column for _, column in top[:kept]]])
    assert features.words == terms
    np.testing.assert_array_equal(matrix[:, :-1], np.hstack(columns))


def test_a_small_text_has_fewer_features():
    features, matrix = fitted(["no no mass"])
    assert features.words == ["no", "mass", "no mass", "no no", "no no mass"]
    assert matrix.tolist() == [[2, 1, 1, 1, 1, 3]]


def test_rows_outside_the_training_set_have_no_say_in_the_vocabulary():
    texts = wordy_texts()
    assert fitted(texts, range(100))[0] == fitted(texts[:100])[0]


@given(st.lists(st.text("ab 'İß😀\n", max_size=12), min_size=1, max_size=6))
def test_new_text_gets_the_same_features_as_it_had_in_training(texts):
    features, matrix = fitted(texts)
    np.testing.assert_array_equal(features.transform(texts).toarray(), matrix)
