"""The adaptive policy's state: it is told of each vote, and says which to buy next."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from mturk_pipeline.consensus.adaptive.plan import Plan, make_plan, spot_checks
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.worker_trust import started_guessing_at
from mturk_pipeline.consensus.model_votes import ModelVotes
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats, Ints

# The crowd is fitted again when the votes have grown by this share, which keeps the total linear.
# It is also fitted when the money left has halved, and when nothing else is left to buy.
REFIT_GROWTH, REFIT_VOTES = 0.25, 20
# Few items are posted at first, so that most are bought once the crowd is known.
FIRST_ITEMS, ITEMS_PER_VOTE = 40, 0.25
# The workers of this many latest votes are taken to be at work.
RECENT_VOTES = 500
# Some work always stays open to all, so that newcomers can prove themselves.
MOST_FOR_PROVEN = 0.9
# The share of work kept for proven workers is this multiple of the share they lately did.
PROVEN_HEADROOM = 3


class Buyer:
    """Items, workers and classes are indices. `truth` has the controls' classes, and no other."""

    def __init__(
        self, truth: Ints, n_classes: int, terms: Terms, models: ModelVotes | None = None
    ) -> None:
        self.terms = terms
        # Per item: BUY, SETTLED or DISPUTED, as of the last review.
        self.verdict = np.zeros(len(truth), dtype=np.int8)
        self.plan: Plan | None = None
        # Per item: whether it is one of the random items that always go to people.
        self.spot_checks = spot_checks(truth, terms.seed)
        self._truth, self._n_classes = truth, n_classes
        self._models = models
        self._votes: list[tuple[int, int, int, float]] = []
        self._item_voters: list[int] = []
        self._n_workers = 0
        # Positions in `_votes`: each item's votes, and each worker's votes on controls.
        self._on_item: defaultdict[int, list[int]] = defaultdict(list)
        self._controls_of: defaultdict[int, list[int]] = defaultdict(list)
        self._control_results: defaultdict[int, list[bool]] = defaultdict(list)
        # For a worker who has started guessing: the position from which their votes are in doubt.
        self._doubted_from: dict[int, int] = {}
        self._items_to_review: set[int] = set()
        self._workers_to_check: set[int] = set()
        self._fitted_votes, self._fitted_votes_left = 0, math.inf

    @property
    def proven(self) -> set[int]:
        return self.plan.proven - self._doubted_from.keys() if self.plan else set()

    @property
    def items_at_once(self) -> int:
        return max(FIRST_ITEMS, int(ITEMS_PER_VOTE * len(self._item_voters)))

    @property
    def item_votes(self) -> int:
        return len(self._item_voters)

    @property
    def priority(self) -> Floats:
        """Per item: post the highest first. Spot checks lead, then those the models doubt most."""
        if self.plan is None:
            return self.spot_checks.astype(float)
        start = self.plan.crowd.prior * np.exp(self.plan.starts.evidence)
        return np.where(self.spot_checks, 1, 1 - start.max(axis=1))

    def voters(self, item: int) -> set[int]:
        return {self._votes[row][1] for row in self._on_item.get(item, ())}

    def record(self, item: int, worker: int, label: int, confidence: float | None = None) -> None:
        """Take in a vote that counts. Votes come in the order in which they were given."""
        if self._truth[item] == UNKNOWN:
            self._on_item[item].append(len(self._votes))
            self._item_voters.append(worker)
            self._items_to_review.add(item)
        else:
            self._controls_of[worker].append(len(self._votes))
            self._control_results[worker].append(label == self._truth[item])
            self._workers_to_check.add(worker)
        self._votes.append((item, worker, label, math.nan if confidence is None else confidence))
        self._n_workers = max(self._n_workers, worker + 1)

    def record_all(self, votes: ClassVotes) -> None:
        given = [None] * len(votes.item) if votes.confidence is None else votes.confidence.tolist()
        columns = (votes.item.tolist(), votes.worker.tolist(), votes.label.tolist(), given)
        for vote in zip(*columns, strict=True):
            self.record(*vote)

    def has_news(self, *, idle: bool = False) -> bool:
        """Whether a review could change anything."""
        unfitted = idle and len(self._votes) > self._fitted_votes
        changed = self._items_to_review or self._workers_to_check
        return self.plan is None or bool(changed or unfitted)

    def review(self, *, votes_left: float = math.inf, idle: bool = False) -> None:
        """Bring the verdicts up to date.

        `votes_left` is how many more votes on items can be afforded, and `idle` says that none is
        wanted or awaited. Without new votes, nothing is computed.
        """
        self._check_for_guessing()
        if self.plan is None or self._refit_is_due(votes_left, idle):
            votes = self.votes()
            items, rows = np.arange(votes.n_items), np.arange(len(votes.item))
            self.plan = make_plan(votes, self.terms, votes_left, self._models)
            self._fitted_votes, self._fitted_votes_left = len(self._votes), votes_left
            is_item = self._truth == UNKNOWN
            self.verdict[is_item] = self._judge(self.plan, items, votes, rows)[is_item]
        elif self._items_to_review:
            items = np.array(sorted(self._items_to_review))
            self.verdict[items] = self._judge(self.plan, items, *self._votes_on(items))
        self._items_to_review.clear()

    def at_work(self, excluded: Collection[int] = ()) -> set[int]:
        return set(self._item_voters[-RECENT_VOTES:]).difference(excluded)

    def keep_for_proven(
        self, items: Sequence[int], rng: np.random.Generator, excluded: Collection[int] = ()
    ) -> list[bool]:
        """Whether to keep each item's next vote for proven workers.

        One of them must be at work and free to answer it. Their share shrinks as they leave.
        """
        ready = self.proven & self.at_work(excluded)
        recent = self._item_voters[-RECENT_VOTES:]
        their_share = sum(worker in ready for worker in recent) / max(len(recent), 1)
        drawn = rng.random(len(items)) < min(MOST_FOR_PROVEN, PROVEN_HEADROOM * their_share)
        return [
            bool(chosen) and not ready <= self.voters(item)
            for item, chosen in zip(items, drawn, strict=True)
        ]

    def votes(self) -> ClassVotes:
        """Every vote so far, in order."""
        return self._arrays(self._votes, self._truth)

    def _check_for_guessing(self) -> None:
        for worker in self._workers_to_check:
            start = started_guessing_at(self._control_results[worker], 1 / self._n_classes)
            if start is None:
                self._doubted_from.pop(worker, None)
            else:
                # The three controls before that may have been lucky guesses.
                self._doubted_from[worker] = self._controls_of[worker][start - 3]
        self._workers_to_check.clear()

    def _refit_is_due(self, votes_left: float, idle: bool) -> bool:
        new = len(self._votes) - self._fitted_votes
        if idle or votes_left < self._fitted_votes_left / 2:
            return new > 0
        return new >= max(REFIT_GROWTH * self._fitted_votes, REFIT_VOTES)

    def _judge(self, plan: Plan, items: Ints, votes: ClassVotes, rows: Ints) -> Ints:
        """An item is settled only if its label is the same without the votes in doubt."""
        doubted_from = np.full(self._n_workers, len(self._votes))
        doubted_from[list(self._doubted_from)] = list(self._doubted_from.values())
        return plan.judge(votes, items, trusted=votes.select(rows < doubted_from[votes.worker]))

    def _votes_on(self, items: Ints) -> tuple[ClassVotes, Ints]:
        """The votes on some items, with the items numbered from 0, and the votes' positions."""
        places = [(n, row) for n, item in enumerate(items.tolist()) for row in self._on_item[item]]
        entries = [(n, *self._votes[row][1:]) for n, row in places]
        return self._arrays(entries, self._truth[items]), np.array([row for _, row in places])

    def _arrays(self, entries: Sequence[tuple[int, int, int, float]], truth: Ints) -> ClassVotes:
        table = np.array(entries, dtype=float).reshape(-1, 4)
        item, worker, label = table[:, :3].T.astype(np.intp, order="C")
        return ClassVotes(
            item=item,
            worker=worker,
            label=label,
            confidence=table[:, 3],
            truth=truth,
            n_workers=self._n_workers,
            n_classes=self._n_classes,
        )
