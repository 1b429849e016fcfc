from tests.campaign.reference import PAGE, current_page


def test_the_reference_describes_every_key_as_the_model_has_it():
    assert PAGE.read_text("utf-8") == current_page(), "run: python -m tests.campaign.reference"
