from dataclasses import replace

import numpy as np
import pytest

from mturk_pipeline.consensus.adaptive.rehearsal import (
    hide_truth,
    rehearse_adaptive,
    rehearse_agreement,
)
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.trade_off import Rehearsals, saving
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes
from tests.consensus.adaptive.crowds import simulate

SKILLS = np.linspace(0.6, 0.95, 14)


def triples(votes):
    return list(zip(votes.item, votes.worker, votes.label, strict=True))


def rehearsals(**terms):
    votes, truth = simulate(SKILLS, items=700, controls=0)
    return Rehearsals(votes=votes, truth=truth, controls=100, seeds=[0], terms=Terms(**terms))


@pytest.mark.parametrize(("whole_hits", "votes"), [(True, 18), (False, 11)])
def test_the_agreement_rule_pays_again_for_a_settled_item_in_the_same_hit(whole_hits, votes):
    # Item 0 is unanimous. No two votes on item 1 agree, so it stays tied and takes all 9.
    recorded = ClassVotes(
        item=np.repeat([0, 1], 9),
        worker=np.tile(np.arange(9), 2),
        label=np.concatenate([np.zeros(9, int), np.arange(9)]),
        n_workers=9,
        n_classes=9,
        truth=np.full(2, UNKNOWN),
    )
    purchase = rehearse_agreement(recorded, Terms(), whole_hits=whole_hits)
    assert (len(purchase.votes.item), purchase.paid_answers) == (votes, 1.5 * votes)
    assert purchase.settled.tolist() == [True, False]


@pytest.mark.parametrize("policy", [rehearse_agreement, rehearse_adaptive])
def test_a_policy_gets_recorded_votes_once_each_and_pays_for_its_controls(policy):
    recorded, _ = simulate(SKILLS, items=200, controls=200)
    purchase = policy(recorded, Terms())
    bought = triples(purchase.votes)
    assert len(set(bought)) == len(bought)
    assert set(bought) <= set(triples(recorded))
    # Each worker's share of controls is rounded up or down.
    assert purchase.paid_answers == pytest.approx(len(bought), abs=len(SKILLS) / 2)
    assert triples(policy(recorded, Terms()).votes) == bought


def test_a_policy_is_shown_the_truth_of_its_controls_alone_and_is_scored_on_the_rest():
    votes, truth = simulate(SKILLS, items=50, controls=0)
    shown, kept = hide_truth(votes, truth, 10, seed=3)
    assert (shown.truth != UNKNOWN).sum() == 10
    assert ((shown.truth == UNKNOWN) != (kept == UNKNOWN)).all()
    assert (np.maximum(shown.truth, kept) == truth).all()


def test_with_no_vote_kept_for_the_proven_both_policies_get_each_items_votes_in_the_same_order():
    recorded, _ = simulate([0.8] * 12, items=60, controls=3)
    rule = triples(rehearse_agreement(recorded, Terms()).votes)
    adaptive = triples(rehearse_adaptive(recorded, Terms(), keep_for_proven=False).votes)
    for item in range(3, 63):
        one, other = ([vote for vote in votes if vote[0] == item] for votes in (rule, adaptive))
        assert one[: len(other)] == other[: len(one)] != []


def test_the_adaptive_policy_matches_the_rules_accuracy_for_two_fifths_less():
    rule, adaptive = rehearsals().agreement(), rehearsals().adaptive()
    assert adaptive.mean.accuracy >= rule.mean.accuracy - 0.01
    assert saving(adaptive, rule) > 0.4


@pytest.mark.long
def test_a_higher_target_costs_more_and_is_met():
    low, high = (rehearsals(target_accuracy=target).adaptive().mean for target in (0.88, 0.98))
    assert low.accuracy > 0.86
    assert high.accuracy > 0.965
    assert low.answers_per_item < 0.8 * high.answers_per_item


def test_a_budget_is_nearly_spent_never_passed_and_leaves_no_item_out():
    recorded, _ = simulate(SKILLS, items=400, controls=100)
    purchase = rehearse_adaptive(recorded, replace(Terms(), spend_all=True), answers_per_item=2.2)
    assert 2 * 400 < purchase.paid_answers <= 2.2 * 400
    assert set(purchase.votes.item) >= set(range(100, 500))
