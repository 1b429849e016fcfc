import numpy as np

from mturk_pipeline.consensus.adaptive import buyer as buyer_module
from mturk_pipeline.consensus.adaptive.buyer import Buyer
from mturk_pipeline.consensus.adaptive.plan import BUY, SETTLED
from mturk_pipeline.consensus.adaptive.terms import Terms
from tests.consensus.adaptive.crowds import simulate

EXPERT, FAIR, GUESSER = 0, 4, 5
CONTROLS = 100


def informed_buyer():
    """It has every vote on 60 controls and 100 items. From item 200 on there are none."""
    votes, truth = simulate([0.99, 0.75, 0.75, 0.75, 0.75, 0.5], items=400, controls=CONTROLS)
    buyer = Buyer(votes.truth, 2, Terms())
    buyer.record_all(votes.select((votes.item < 60) | (votes.item // 100 == 1)))
    buyer.review()
    return buyer, truth


def test_one_vote_settles_an_item_only_if_its_worker_is_good_enough():
    buyer, _ = informed_buyer()
    for item, worker in ((200, EXPERT), (201, FAIR), (202, GUESSER), (203, 77)):
        buyer.record(item, worker, 1)
    buyer.review()
    assert buyer.verdict[200:205].tolist() == [SETTLED, BUY, BUY, BUY, BUY]
    assert EXPERT in buyer.proven
    assert GUESSER not in buyer.proven


def test_a_worker_who_turns_loses_the_gate_at_once_and_their_lone_votes_are_checked():
    buyer, truth = informed_buyer()
    buyer.record(200, EXPERT, 1)
    buyer.review()
    assert buyer.verdict[200] == SETTLED
    for control in (60, 61, 62):
        buyer.record(control, EXPERT, 1 - truth[control])
    buyer.review()
    assert EXPERT not in buyer.proven
    buyer.review(idle=True)
    assert buyer.verdict[200] == BUY


def test_an_item_is_gated_only_while_a_proven_worker_is_at_work_and_free_for_it():
    buyer, _ = informed_buyer()
    rng, fresh = np.random.default_rng(0), range(200, 500)
    assert 0.3 < np.mean(buyer.keep_for_proven(fresh, rng)) < 0.95
    assert not any(buyer.keep_for_proven(range(100, 200), rng))
    assert not any(buyer.keep_for_proven(fresh, rng, excluded=buyer.proven))
    for item in fresh:
        buyer.record(item, 10, 0)
        buyer.record(item, 11, 0)
    assert not any(buyer.keep_for_proven(fresh, rng))


def test_the_votes_fitted_in_all_are_a_few_times_the_votes_received(monkeypatch):
    votes, _ = simulate([0.9] * 5, items=3000, controls=20, votes=1)
    fitted, make_plan = [], buyer_module.make_plan

    def counted(votes, *given):
        fitted.append(len(votes.item))
        return make_plan(votes, *given)

    monkeypatch.setattr(buyer_module, "make_plan", counted)
    buyer = Buyer(votes.truth, 2, Terms(max_votes=3))
    for rows in np.array_split(np.arange(len(votes.item)), 300):
        buyer.record_all(votes.select(rows))
        buyer.review()
    assert len(votes.item) < sum(fitted) <= 5 * len(votes.item)
