import pytest

from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.workers import read_locale


@pytest.mark.parametrize(
    ("typed", "country", "state"), [("in", "IN", None), ("us-ca", "US", "CA"), ("UK", "GB", None)]
)
def test_a_location_is_stored_as_requirements_name_it(typed, country, state):
    assert read_locale(typed) == {"country": country, "subdivision": state}


@pytest.mark.parametrize("typed", ["ZZ", "EN", "USA", "UKR"])
def test_a_location_that_no_requirement_could_match_is_refused(typed):
    with pytest.raises(Refusal, match="ISO 3166"):
        read_locale(typed)
