import threading

from mturk_pipeline.mturk.failures import Refused, Throttled, Unanswered
from mturk_pipeline.mturk.pacing import Pacer


def test_throttling_doubles_the_gap_and_success_closes_it_again():
    pacer, gaps = Pacer(sleep=lambda _: None), []

    def throttled_three_times():
        gaps.append(pacer.gap_seconds)
        if len(gaps) <= 3:
            raise Throttled
        return "done"

    assert pacer.call(throttled_three_times) == "done"
    assert gaps == [0, 0.01, 0.02, 0.04]
    for _ in range(200):
        pacer.call(str)
    assert pacer.gap_seconds == 0


def test_calls_run_side_by_side_and_one_refusal_stops_no_other():
    everyone = threading.Barrier(4, timeout=10)

    def call(number):
        everyone.wait()
        if number == 2:
            raise Refused
        return number

    outcomes = dict(Pacer(threads=4).each(call, range(4)))
    assert isinstance(outcomes.pop(2), Refused)
    assert outcomes == {0: 0, 1: 1, 3: 3}


def test_a_silent_marketplace_is_not_called_for_the_rest_of_a_batch():
    called = []

    def call(number):
        called.append(number)
        raise Unanswered

    outcomes = Pacer(threads=1).each(call, range(100))
    assert len(called) == 16
    assert [type(outcome) for _, outcome in outcomes] == [Unanswered] * 100
