"""An edit leaves each comment of a campaign's file beside what it is about."""

import pytest

from mturk_pipeline.campaign.rewriting import with_settings
from mturk_pipeline.campaign.yaml_file import read_yaml

BEFORE = """\
# A pilot
task:
  instructions: |-
    Read it.

    # is a sign
  # On offer
  labels:
    - normal  # nothing found
    # Agreed on Monday
    - abnormal
  # Shown first
  title: Ears  # short

# One page
hit:
  reward: 0.10  # from the grant

budget: 5
# listen: 0.0.0.0:8000
"""


def edited(folder, changes, text=BEFORE):
    (file := folder / "campaign.yaml").write_bytes(text.encode())
    return with_settings(file, changes)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"task.labels": ["normal", "abnormal", "odd"]}, "- abnormal\n", "- abnormal\n    - odd\n"),
        ({"task.labels": ["abnormal"]}, "- normal  # nothing", "# nothing"),
        ({"task.cant_tell": True}, "# short\n", "# short\n  cant_tell: true\n"),
        ({"hit.reward": "0.25"}, "0.10", "0.25"),
        ({"task.instructions": "One.\nTwo."}, "Read it.\n\n    # is a sign", "One.\n    Two."),
    ],
)
def test_only_the_edited_lines_change(tmp_path, changes, old, new, ending):
    assert edited(tmp_path, changes, BEFORE.replace("\n", ending)) == BEFORE.replace(old, new)


@pytest.mark.parametrize(
    "text", ["# a\n\n  # b", "a\n\n", " a\n#", "a\u2028b 😀 # c", "labels:\n- a"]
)
def test_no_comment_becomes_part_of_a_text(tmp_path, text):
    (file := tmp_path / "after.yaml").write_text(edited(tmp_path, {"task.instructions": text}))
    assert read_yaml(file).data["task"]["instructions"] == text
