"""What masking finds, and what it takes by mistake.

python -m benchmarks.identifiers

Faker makes the planted values, so their forms are not ours. The sentences around them are.
Masking knows Faker's given names, so the names with no cue are real ones, from CoNLL's news.
"""

import csv
import random
import time
from collections import Counter
from collections.abc import Callable

from faker import Faker

from benchmarks.datasets import data_folder
from mturk_pipeline.documents.identifiers import find_identifiers
from mturk_pipeline.documents.items import ItemMaker
from mturk_pipeline.documents.masking import mask, names_in
from mturk_pipeline.documents.reading import Document, read_documents
from mturk_pipeline.documents.settings import DocumentSettings

DATE_FORMS = ["%m/%d/%Y", "%m/%d/%y", "%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%d.%m.%Y", "%m-%d-%y"]


def people_in_news() -> list[str]:
    """Each name of two words or more, once."""

    def rows(name: str) -> list[dict[str, str]]:
        with (data_folder() / "conll-ner" / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    texts = {row["item"]: row["text"] for row in rows("items.csv")}
    spans = (row for row in rows("truth.csv") if row["label"] == "PER")
    names = {texts[row["item"]][int(row["start"]) : int(row["end"])] for row in spans}
    return sorted(name for name in names if " " in name)


def plants(fake: Faker) -> dict[str, tuple[list[str], Callable[[], str]]]:
    """For each kind, the sentences that hold it and a maker of values."""

    people = people_in_news()

    def name() -> str:
        return f"{fake.first_name()} {fake.last_name()}"

    return {
        "name with a title": (
            ["Discussed with Dr. {} by phone.", "Mrs. {} tolerated it well.", "Read by {}, MD."],
            lambda: fake.random_element([name, fake.last_name])(),
        ),
        "name after a cue": (["Patient: {}.", "Electronically signed by {} today."], name),
        "name alone": (
            ["{} was told the result.", "The films went home with {}."],
            lambda: fake.random_element(people),
        ),
        "date": (
            ["Compared with {}.", "Stable since {}, as before.", "DOB: {}."],
            lambda: fake.date(fake.random_element(DATE_FORMS), end_datetime=1_700_000_000),
        ),
        "record number": (
            ["MRN: {}.", "Accession number {} was reviewed.", "See study {}."],
            lambda: fake.bothify(fake.random_element(["#######", "??######", "###-##-####"])),
        ),
        "phone number": (["Call {} with questions.", "Results given on {}."], fake.phone_number),
        "e-mail address": (["Copy sent to {}."], fake.email),
        "street address": (
            ["Lives at {}.", "Fell outside {}."],
            lambda: fake.street_address().replace("\n", ", "),
        ),
    }


def recall(reports: list[Document], locale: str) -> None:
    """One value in each report. It counts as found if no word of it is left in any item."""
    fake, pick = Faker(locale), random.Random(0)
    fake.seed_instance(0)
    kinds, maker = plants(fake), ItemMaker(DocumentSettings())
    planted, found = Counter[str](), Counter[str]()
    for report in reports:
        sentences, make = kinds[kind := pick.choice(list(kinds))]
        value = make()
        ends = [at + 2 for at in range(len(report.text)) if report.text.startswith(". ", at)]
        at = pick.choice(ends or [0])
        text = f"{report.text[:at]}{pick.choice(sentences).format(value)} {report.text[at:]}"
        items = (each.shown for each in maker.occurrences_in(Document(report.id, text)))
        shown = " ".join(f"{item.text} {item.context}" for item in items)
        words = [word for word in value.replace(",", " ").split() if word not in report.text]
        planted[kind] += 1
        found[kind] += value not in shown and not any(word in shown for word in words)
    for kind in kinds:
        print(f"{kind}: {found[kind]} of {planted[kind]} ({found[kind] / planted[kind]:.0%})")
    print(f"all: {found.total():,} of {planted.total():,} ({found.total() / planted.total():.0%})")


def false_alarms(reports: list[Document]) -> None:
    start = time.process_time()
    items = [each.original for each in ItemMaker(DocumentSettings()).occurrences(reports)]
    print(f"{len(items):,} sentences in {time.process_time() - start:.1f} CPU seconds")
    names = {report.id: names_in(report.text) for report in reports}
    masked = (mask(item.text, names[item.document]) for item in items)
    taken = Counter(each.original for text in masked for each in text.replacements)
    print(f"replaced with nothing planted: {taken.total()} {taken.most_common(20)}")


def main() -> None:
    reports = list(read_documents(data_folder() / "chest-reports" / "items.csv"))
    false_alarms(reports)
    for locale in ("en_US", "en_GB"):
        print(locale)
        recall(reports, locale)
    for name in ("medical-treat", "pico-participants", "sentence-polarity", "rte"):
        texts = [each.text for each in read_documents(data_folder() / name / "items.csv")]
        found = list(map(find_identifiers, texts))
        kinds = Counter(kind for each in found for kind in each)
        print(f"{name}: {sum(map(bool, found))} of {len(found):,} texts held {dict(kinds)}")
        taken = [
            each.original for text in texts for each in mask(text, names_in(text)).replacements
        ]
        print(f"  {len(taken)} places masked, such as {taken[:20]}")


if __name__ == "__main__":
    main()
