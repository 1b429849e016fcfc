"""What an item's words say about its class, learnt from the crowd's labels of other items."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from mturk_pipeline.consensus.votes import Floats, Ints

FOLDS = 5
FEWEST_TEXTS = 50
MOST_TRAINED_ON = 20_000
STEEPEST = 20
# Words that mislead the classifier mislead workers too, so the two are not independent evidence.
WEIGHT = 0.5


def text_evidence(texts: Sequence[str], belief: Floats, votes_per_item: Ints) -> Floats | None:
    """Items by classes: log odds to add to those of the votes. None if the words are no help.

    A ridge regression on tf-idf predicts each fold's beliefs from the other folds. Its output is
    scaled to predict them best, so words that carry no signal get a scale of about 0.
    """
    # Slow to import, and only votes that come with text need it.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    # Folds follow from the text, so ids play no part and copies of a text share a fold.
    digest = np.array([zlib.crc32(text.encode(errors="replace")) for text in texts])
    has_text = np.array([bool(text) for text in texts])
    training = np.flatnonzero(has_text & (votes_per_item > 0))
    training = training[np.argsort(digest[training], kind="stable")[:MOST_TRAINED_ON]]
    if len(set(digest[training])) < FEWEST_TEXTS:
        return None
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+")
    try:
        features = words.fit([texts[item] for item in training.tolist()]).transform(texts)
    except ValueError:  # no word occurs twice
        return None

    base = belief[training].mean(axis=0)
    predicted = np.zeros(belief.shape)
    for fold in range(FOLDS):
        train = training[digest[training] % FOLDS != fold]
        test = has_text & (digest % FOLDS == fold)
        if len(train) and test.any():
            ridge = Ridge(solver="lsqr").fit(features[train], belief[train] - base)
            predicted[test] = ridge.predict(features[test])

    def loss(scale: float) -> float:
        logits = scale * predicted[training] + np.log(base + 1e-9)
        return -float((belief[training] * log_softmax(logits, axis=1)).sum())

    best = minimize_scalar(loss, bounds=(0, STEEPEST), method="bounded")
    # A gain of 2 in log likelihood is the usual 5% test for one parameter.
    return WEIGHT * best.x * predicted if loss(0) - best.fun > 2 else None
