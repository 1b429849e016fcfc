from dataclasses import replace

import numpy as np
import pytest

from mturk_pipeline.consensus.adaptive.crowd import fit_crowd
from tests.consensus.adaptive.crowds import even_crowd, simulate


@pytest.mark.parametrize(("correlation", "odds"), [(0, 4**3), (0.25, 4**2), (1, 4)])
def test_three_agreeing_votes_count_for_fewer_as_their_errors_correlate(correlation, odds):
    votes, _ = simulate([1, 1, 1], items=1, controls=0)
    belief = even_crowd(0.8, correlation).posterior(votes)
    assert belief.max() == pytest.approx(odds / (odds + 1))


def test_each_workers_skill_is_recovered_and_a_newcomer_is_taken_for_average():
    skills = [0.95, 0.85, 0.75, 0.6, 0.34]
    crowd = fit_crowd(simulate(skills, items=1500, controls=50, votes=3, classes=3)[0])
    assert crowd.accuracy == pytest.approx([*skills, np.mean(skills)], abs=0.04)


def test_items_that_mislead_everyone_show_as_correlation():
    votes, _ = simulate([0.9] * 6, items=0, controls=1500, misleading=0.2)
    # A vote is right with chance 0.9 or 0.1 by the item: 0.8^2 * 0.16 over 0.74 * 0.26.
    assert fit_crowd(votes).correlation == pytest.approx(0.532, abs=0.05)
    assert fit_crowd(simulate([0.9] * 6, items=0, controls=1500)[0]).correlation < 0.04


def test_confidence_counts_as_far_as_the_controls_bear_it_out():
    votes, truth = simulate([0.8] * 5, items=400, controls=400, votes=1)
    rng, right = np.random.default_rng(0), votes.label == truth[votes.item]

    def gap(chance_of_very):
        very = rng.random(len(right)) < chance_of_very
        stated = replace(votes, confidence=np.where(very, 1, 0.5))
        sure = fit_crowd(stated).posterior(stated)[votes.item, votes.label]
        return sure[very].mean() - sure[~very].mean()

    assert gap(np.where(right, 0.9, 0.2)) > 0.4
    assert abs(gap(0.5)) < 0.1


def test_no_votes_give_a_newcomer_halfway_from_guessing_to_perfect():
    votes, _ = simulate([1], items=2, controls=0, classes=4)
    assert fit_crowd(votes.select(votes.item < 0)).accuracy[-1] == pytest.approx(0.625)
