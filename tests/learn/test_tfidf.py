import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from mturk_pipeline.learn.tfidf import TfidfFeatures, character_ngrams, word_ngrams

TEXTS = ["The drum is intact.", "The drum is not intact, the canal is.", "Eroded!", "the the"]


def test_words_include_punctuation_and_pairs():
    assert word_ngrams("Not bad!") == {"not", "bad", "!", "not bad", "bad !"}


def test_character_ngrams_stay_within_a_word_and_mark_its_ends():
    assert character_ngrams("A no") == {" a", "a ", " a ", " n", "no", "o ", " no", "no ", " no "}


def test_the_weights_are_those_of_scikit_learn():
    features = TfidfFeatures.fit(TEXTS)
    new = ["The canal is eroded.", "zzz", ""]
    theirs = [
        TfidfVectorizer(analyzer=terms_in, vocabulary=terms).fit(TEXTS).transform(new).toarray()
        for terms_in, terms in (
            (word_ngrams, features.words),
            (character_ngrams, features.characters),
        )
    ]
    np.testing.assert_allclose(features.transform(new).toarray(), np.hstack(theirs))
