import random

import pytest

from tests.market.prolific.lab import APPROVE, GROW, PAY, PLACE, PUBLISH, Participant


@pytest.mark.parametrize("seed", range(2))
def test_whatever_happens_the_funds_hold_and_each_is_paid_once_or_shown(lab, there, seed):
    rng = random.Random(seed)
    funds = rng.randrange(4 * PLACE, 12 * PLACE)
    lab.fund(funds)
    lab.post(funds // 300, assignments=4)
    working, due = [], {}
    for step in range(30):
        fault = rng.choice([429, 500, lambda: None])
        call = rng.choice([APPROVE, GROW, PAY, PUBLISH, "GET /submissions/"])
        there.fail(call, fault, after_effect=fault != 429 and rng.random() < 0.5)
        lab.poll()
        while rng.random() < 0.6 and (submission := there.take_place(f"p{len(there.submissions)}")):
            working.append(Participant(there, submission, None, lab.poll).work(rng.randrange(3)))
        while working and (step == 29 or rng.random() < 0.6):
            leaver = working.pop(rng.randrange(len(working)))
            if rng.random() < 0.6:
                leaver.finish()
                due[leaver.name] = 100
            else:
                there.drop(leaver.submission, "TIMED-OUT")
                due[leaver.name] = 50 * len(leaver.done) if leaver.assignment else 100
    there.faults.clear()
    lab.stop()
    lab.poll(3)
    lab.world.wait(901)
    state = lab.poll(2)

    shown = {
        there.submissions[each.submission]["participant"]: each.amount * 100
        for each in state.unresolved
    }
    assert len(due) > 2
    assert {name: there.received(name) + shown.get(name, 0) for name in due} == due
    assert state.settled
    assert state.spent * 100 == there.charged <= funds
