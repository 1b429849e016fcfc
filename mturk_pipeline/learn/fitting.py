"""Fits linear models to features. Nothing here sees a control."""

import numpy as np
from scipy import optimize, sparse
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, Ridge

from mturk_pipeline.consensus.votes import Floats, Ints
from mturk_pipeline.learn.model import Linear
from mturk_pipeline.learn.ngrams import Matrix

FOLDS = 5
# The candidates for cross-validation: scikit-learn's C for classes, and its alpha for scores.
INVERSE_PENALTIES = (1.0, 5.0, 25.0)
RIDGE_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
# The intercept of a class that no training item has. Its probability comes out as 0.
UNSEEN = -1000.0
# A smaller share would cost a training row and change nothing.
LEAST_SHARE = 0.01


def fit_logistic(features: Matrix, shares: Floats, inverse_penalty: float = 1.0) -> Linear:
    """L2 logistic regression, multinomial beyond two classes. The intercept is not penalised.

    `shares` is items by classes. An item counts towards each class with its share as the weight.
    """
    rows, classes = np.nonzero(shares >= LEAST_SHARE)
    seen = np.unique(classes)
    weights = np.zeros((shares.shape[1], features.shape[1]))
    intercepts = np.full(shares.shape[1], UNSEEN)
    intercepts[seen] = 0
    if len(seen) > 1:
        # Newton's method, because the unscaled token count slows the default solver sixfold.
        fitted = LogisticRegression(solver="newton-cg", tol=1e-5, max_iter=200)
        # Heavier rows are the same as a weaker penalty, whose option scikit-learn 1.10 renamed.
        fitted.fit(features[rows], classes, sample_weight=inverse_penalty * shares[rows, classes])
        # With two classes there is one row of weights, for the second against the first.
        given = seen[-len(fitted.coef_) :]
        weights[given], intercepts[given] = fitted.coef_, fitted.intercept_
    return Linear(weights, intercepts)


def fit_blend(features: Matrix, shares: Floats) -> Linear:
    """Logistic regression with its penalty cross-validated, blended with naive Bayes.

    Naive Bayes gets more from rare terms, which matters on short texts. The blend is that with
    the least log loss on the held-out folds, which also calibrates the probabilities.
    """
    folds = _folds(shares.argmax(axis=1))
    rivals = [_cross_validate(features, shares, folds, each) for each in INVERSE_PENALTIES]
    _, inverse_penalty, mix = min(rivals, key=lambda rival: rival[0])
    parts = _parts(features, shares, inverse_penalty)
    intercepts = mix @ [part.intercepts for part in parts]
    return Linear(
        np.tensordot(mix, [part.weights for part in parts], axes=1),
        np.where(parts[0].intercepts == UNSEEN, UNSEEN, intercepts),
    )


def fit_ridge(features: Matrix, scores: Floats) -> Linear:
    """L2 linear regression, with the penalty of least squared error on the held-out folds."""
    folds = _folds(scores)

    def squared_error(penalty: float) -> float:
        errors = [
            _ridge(features[train], scores[train], penalty)(features[test])[:, 0] - scores[test]
            for train, test in folds
        ]
        return float(np.square(np.concatenate(errors)).sum())

    return _ridge(features, scores, min(RIDGE_PENALTIES, key=squared_error))


def _ridge(features: Matrix, scores: Floats, penalty: float) -> Linear:
    fitted = Ridge(alpha=penalty, solver="lsqr", tol=1e-6).fit(features, scores)
    return Linear(fitted.coef_.reshape(1, -1), np.array([fitted.intercept_]))


def _folds(targets: Ints | Floats) -> list[tuple[Ints, Ints]]:
    """Rows to train and to test on, dealt out in order of target so that the folds are alike."""
    fold = np.argsort(np.argsort(targets, kind="stable")) % FOLDS
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def _parts(features: Matrix, shares: Floats, inverse_penalty: float) -> list[Linear]:
    """What is blended: the regression, naive Bayes' evidence, and the classes' frequencies."""
    counts = np.asarray(sparse.csr_matrix(features > 0, dtype=float).T @ shares).T + 1
    evidence = np.log(counts / counts.sum(axis=1, keepdims=True))
    return [
        fit_logistic(features, shares, inverse_penalty),
        Linear(evidence - evidence.mean(axis=0), np.zeros(len(evidence))),
        Linear(np.zeros_like(evidence), np.log(shares.sum(axis=0) + 1)),
    ]


def _cross_validate(
    features: Matrix, shares: Floats, folds: list[tuple[Ints, Ints]], inverse_penalty: float
) -> tuple[float, float, Floats]:
    """The least held-out log loss at this penalty, the penalty, and the mix that reaches it."""
    logits = np.empty((3, *shares.shape))
    for train, test in folds:
        parts = _parts(features[train], shares[train], inverse_penalty)
        logits[:, test] = [part(features[test]) for part in parts]
    # A class that its fold never saw cannot be predicted by any mix, so it has no say in it.
    reachable = shares * (logits[0] > UNSEEN / 2)
    regression_alone = np.array([1.0, 0, 0])

    def loss(mix: Floats) -> float:
        log_loss = -(reachable * log_softmax(np.tensordot(mix, logits, axes=1), axis=1)).sum()
        # A slight pull, which keeps a handful of items from choosing a wild mix.
        return float(log_loss + np.square(mix - regression_alone).sum())

    best = optimize.minimize(loss, regression_alone, bounds=[(0.05, None), (0, None), (None, None)])
    return best.fun, inverse_penalty, best.x
