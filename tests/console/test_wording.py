import re
from pathlib import Path

import mturk_pipeline
from mturk_pipeline.collect.progress import EXPLANATIONS
from mturk_pipeline.console.wording import PHRASES, reworded


def test_no_outcome_names_a_command_and_a_users_label_is_left_alone():
    assert not re.search(r"'\w+'", " ".join(map(reworded, EXPLANATIONS.values())))
    assert reworded("No control has the label 'run'.") == "No control has the label 'run'."


def test_every_reworded_phrase_is_still_in_a_message():
    package = Path(mturk_pipeline.__file__).parent
    sources = (each.read_text() for each in package.rglob("*.py") if each.name != "wording.py")
    # Neighbouring literals are joined, as Python joins them.
    everything = re.sub(r'"\n *f?"', "", "".join(sources))
    assert [phrase for phrase in PHRASES if phrase not in everything] == []
