import os
import signal
import sys
from functools import partial
from subprocess import PIPE, Popen

import pytest

from tests.market.prolific import victim
from tests.market.prolific.lab import APPROVE, CREATE, GROW, PAY, PREPARE, PUBLISH


@pytest.fixture
def kill(lab, there):
    def kill(call, *moments):
        for after_effect in moments:
            lab.world.wait(31)
            with there.lock:  # so that the fault is planned before the process can reach it
                print(lab.world.now.isoformat(), file=victims.stdin, flush=True)
                end_it = partial(os.kill, int(victims.stdout.readline()), signal.SIGKILL)
                there.fail(call, end_it, after_effect=after_effect)
            assert int(victims.stdout.readline()) == -signal.SIGKILL

    command = [sys.executable, victim.__file__, lab.world.database_url]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as victims:
        yield kill


def test_kill_9_around_each_paying_call_leaves_no_second_study_place_or_bonus(lab, there, kill):
    before, after = False, True
    lab.post(2)
    kill(CREATE, before, after)
    kill(PUBLISH, before, after)
    there.catch_up()
    lab.post(2)
    kill(GROW, before, after)
    ada = lab.participant().finish()
    lab.bonus(ada.done[0], "0.30")
    kill(APPROVE, before, after)
    kill(PREPARE, after)
    kill(PAY, after)
    lab.bonus(ada.done[1], "0.20")
    kill(PAY, before)
    lab.world.wait(901)
    state = lab.poll(3)

    assert (len(there.studies), lab.places, there.study["status"]) == (1, 2, "ACTIVE")
    assert (ada.submission["status"], ada.submission["bonus_payments"]) == ("APPROVED", [30])
    assert [str(each.amount) for each in state.unresolved] == ["0.20"]
    assert state.spent * 100 == there.charged
