from mturk_pipeline.market.limits import RateLimiter


def test_a_client_gets_a_burst_of_ten_seconds_and_then_the_rate():
    now = [0.0]
    limiter = RateLimiter(2, lambda: now[0])
    assert sum(limiter.admits("a") for _ in range(50)) == 20
    assert limiter.admits("b")
    now[0] += 1.5
    assert sum(limiter.admits("a") for _ in range(50)) == 3
