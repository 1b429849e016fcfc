"""Run a policy on recorded votes, to learn what it would have cost and how well it would have done.

A policy asks for a vote on an item and gets the next recorded one, in an order that the seed fixes
for both policies. It may shut workers out as a qualification would, but it never picks one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mturk_pipeline.consensus.adaptive.buyer import Buyer
from mturk_pipeline.consensus.adaptive.plan import BUY, SETTLED
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.model_votes import ModelVotes
from mturk_pipeline.consensus.stopping import votes_to_buy
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes
from mturk_pipeline.consensus.weights import default_floor, is_below_floor


@dataclass(frozen=True, slots=True)
class Purchase:
    """What a policy ended with."""

    votes: ClassVotes
    paid_answers: float
    # Per item.
    settled: np.ndarray
    # The models' answers, if the policy used any.
    models: ModelVotes | None = None


class RecordedCrowd:
    """Sells recorded votes. `recorded.truth` has the controls' classes, and no other.

    Workers seldom recorded all of a HIT's items, so a HIT is sold place by place: each vote on an
    item is charged its share of controls, and its worker answers one whenever their shares add up
    to one. A worker with no recorded control left meets a repeat, which is paid and not counted.
    """

    def __init__(self, recorded: ClassVotes, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self.recorded = recorded
        self.items: list[int] = rng.permutation(np.flatnonzero(recorded.truth == UNKNOWN)).tolist()
        self.paid_answers = 0.0
        self.excluded: set[int] = set()
        self.sold: list[int] = []
        self._worker: list[int] = recorded.worker.tolist()
        self._truth = recorded.truth[recorded.item]
        self._on_item: list[list[int]] = [[] for _ in range(recorded.n_items)]
        self._controls_of: list[list[int]] = [[] for _ in range(recorded.n_workers)]
        for row in rng.permutation(len(recorded.item)).tolist():
            if self._truth[row] == UNKNOWN:
                self._on_item[recorded.item[row]].append(row)
            else:
                self._controls_of[self._worker[row]].append(row)
        self._controls_due: list[float] = rng.random(recorded.n_workers).tolist()
        self._record = [[0, 0] for _ in range(recorded.n_workers)]

    def sell(self, item: int, answers: float, only: set[int] | None = None) -> int | None:
        """The row of the item's next vote by a worker who may give it. Without one, no charge."""
        for row in self._on_item[item]:
            worker = self._worker[row]
            if worker not in self.excluded and (only is None or worker in only):
                self._on_item[item].remove(row)
                self.sold.append(row)
                self.paid_answers += answers
                self._controls_due[worker] += answers - 1
                self._show_controls(worker)
                return row
        return None

    def purchase(self, settled: np.ndarray) -> Purchase:
        votes = self.recorded.select(np.array(self.sold, dtype=int))
        return Purchase(votes, self.paid_answers, settled & (votes.truth == UNKNOWN))

    def _show_controls(self, worker: int) -> None:
        due, self._controls_due[worker] = divmod(self._controls_due[worker], 1)
        for _ in range(min(int(due), len(self._controls_of[worker]))):
            row = self._controls_of[worker].pop()
            self.sold.append(row)
            right = self.recorded.label[row] == self._truth[row]
            record = self._record[worker]
            record[0] += int(right)
            record[1] += 1
            if is_below_floor(record[0], record[1], default_floor(1 / self.recorded.n_classes)):
                self.excluded.add(worker)


def rehearse_agreement(recorded: ClassVotes, terms: Terms, *, whole_hits: bool = True) -> Purchase:
    """The default policy. A HIT is extended by the largest need of its items, for all of them."""
    crowd = RecordedCrowd(recorded, terms.seed)
    size = terms.items_per_hit if whole_hits else 1
    waiting = [crowd.items[start : start + size] for start in range(0, len(crowd.items), size)]
    counts = [[0] * recorded.n_classes for _ in range(recorded.n_items)]
    exhausted: set[int] = set()

    def need(item: int) -> int | None:
        return votes_to_buy(
            counts[item],
            min_votes=terms.min_votes,
            agreement=terms.agreement,
            max_votes=terms.max_votes,
        )

    at_once = terms.max_open * terms.items_per_hit // size
    while waiting:
        extended = []
        for hit in waiting[:at_once]:
            more = max((need(item) or 0 for item in hit if item not in exhausted), default=0)
            for item in hit * more:
                row = crowd.sell(item, terms.answers_per_vote(proven_only=False))
                if row is None:
                    exhausted.add(item)
                else:
                    counts[item][recorded.label[row]] += 1
            if more:
                extended.append(hit)
        waiting[:at_once] = extended
    return crowd.purchase(np.array([need(item) == 0 for item in range(recorded.n_items)]))


def rehearse_adaptive(
    recorded: ClassVotes,
    terms: Terms,
    *,
    answers_per_item: float = math.inf,
    keep_for_proven: bool = True,
    models: ModelVotes | None = None,
) -> Purchase:
    """The adaptive policy, within a budget of paid answers.

    A vote that is kept for proven workers goes to everyone if none of them recorded it, as when its
    HIT expires. Without `keep_for_proven` every vote does, and pays the full share of controls.
    """
    crowd = RecordedCrowd(recorded, terms.seed)
    budget = answers_per_item * len(crowd.items)
    buyer = Buyer(recorded.truth, recorded.n_classes, terms, models)
    rng = np.random.default_rng([terms.seed, 2])
    items, for_sale = np.array(crowd.items), np.ones(recorded.n_items, dtype=bool)
    usual, fewer = (terms.answers_per_vote(proven_only=each) for each in (False, True))
    while True:
        price = crowd.paid_answers / buyer.item_votes if buyer.item_votes else usual
        for idle in (False, True):
            buyer.review(votes_left=(budget - crowd.paid_answers) / price, idle=idle)
            wanted = items[(buyer.verdict[items] == BUY) & for_sale[items]]
            if len(wanted):
                break
        affordable = (budget - crowd.paid_answers) / usual
        room = int(min(buyer.items_at_once, terms.max_open * terms.items_per_hit, affordable))
        wanted = wanted[np.argsort(-buyer.priority[wanted], kind="stable")]
        posted, proven, told = wanted[:room].tolist(), buyer.proven, len(crowd.sold)
        if not posted:
            return replace(crowd.purchase(buyer.verdict == SETTLED), models=models)
        kept = buyer.keep_for_proven(posted, rng, crowd.excluded)
        for item, is_kept in zip(posted, kept, strict=True):
            if not (keep_for_proven and is_kept) or crowd.sell(item, fewer, only=proven) is None:
                for_sale[item] = crowd.sell(item, usual) is not None
        buyer.record_all(recorded.select(np.array(crowd.sold[told:], dtype=int)))


def hide_truth(
    votes: ClassVotes, truth: np.ndarray, controls: int, seed: int
) -> tuple[ClassVotes, np.ndarray]:
    """Make controls of some items. Returns what a policy sees, and the truth that scores it."""
    known = np.flatnonzero(truth != UNKNOWN)
    chosen = np.random.default_rng([seed, 0]).choice(known, controls, replace=False)
    is_control = np.isin(np.arange(len(truth)), chosen)
    shown = replace(votes, truth=np.where(is_control, truth, UNKNOWN))
    return shown, np.where(is_control, UNKNOWN, truth)
