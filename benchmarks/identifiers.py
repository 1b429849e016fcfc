"""How many published or synthetic sentences the identifier screen would hold.

python -m benchmarks.identifiers
"""

from collections import Counter

from benchmarks.datasets import data_folder
from mturk_pipeline.campaign.identifiers import find_identifiers
from mturk_pipeline.campaign.items import read_items
from mturk_pipeline.resources import bundled


def main() -> None:
    example = bundled("config") / "ear-findings"
    files = [example / "items.csv", example / "controls.csv"]
    files += [
        data_folder() / name / "items.csv" for name in ("medical-treat", "sentence-polarity", "rte")
    ]
    for path in files:
        found = [find_identifiers(f"{item.text} {item.context}") for item in read_items(path)]
        kinds = Counter(kind for each in found for kind in each)
        held = sum(map(bool, found))
        print(f"{path.parent.name}/{path.name}: {held} of {len(found):,} held {dict(kinds) or ''}")


if __name__ == "__main__":
    main()
