import krippendorff
import pytest

from mturk_pipeline import api
from tests.results.collected import collected, paid

ALPHA = krippendorff.alpha(value_counts=[[2, 0], [1, 1], [1, 1]], level_of_measurement="nominal")


def card_of(campaign):
    api.export(campaign, card=(card := campaign.file.with_name("card.md")))
    return card.read_text()


def test_the_card_has_settings_counts_quality_and_pay_and_no_worker_or_path(tmp_path):
    card = card_of(paid(collected(tmp_path)))
    assert set(card.splitlines()) >= {
        "| Method | clopper-pearson |",
        "| Label: yes | 1 |",
        "| Source: people | 1 |",
        "| Left out: tied | 1 |",
        "| Workers | 3 |",
        f"| Krippendorff's alpha, on all items | {ALPHA:.3f} |",
        "| Single votes on controls that were right | 83.3% of 6 |",
        r"| Paid to workers, bonuses included | \$0.70 |",
        # Ann earns $12 an hour, Bob $6 and Cy $24.
        r"| The median worker's hourly pay | \$12.00 |",
    }
    assert not [secret for secret in ("bob", tmp_path.name[:8], "sqlite") if secret in card]


def test_a_users_text_is_not_markup(tmp_path):
    task = {"title": "<b>A | B</b>\n# [x](y)", "labels": ["yes", "no"]}
    assert r"| Question | \<b\>A \| B\</b\> \# \[x\](y) |" in card_of(
        collected(tmp_path, task=task)
    )


@pytest.mark.parametrize("type_name", ["classify", "score", "rank"])
def test_a_campaign_without_votes_has_a_card(tmp_path, type_name):
    task = {"title": "Which?", "type": type_name, "labels": ["yes", "no"]}
    assert "| Rows | 0 |" in card_of(collected(tmp_path, [], task=task, controls=None))
