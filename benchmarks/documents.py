"""What sharing votes saves on real reports, and the time and memory that many sentences take.

python -m benchmarks.documents [--stream [SENTENCES ...]]

`--stream` alone takes 100,000 sentences and then a million. Each step has a process of its own,
so that the peak memory is its own. There are no votes: `benchmarks.million` has those.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

from benchmarks.datasets import data_folder
from mturk_pipeline.api.documents import export_documents
from mturk_pipeline.api.opening import writing
from mturk_pipeline.documents.items import ItemMaker
from mturk_pipeline.documents.reading import Document, read_documents
from mturk_pipeline.documents.settings import DocumentSettings
from mturk_pipeline.files.writing import write_table

CAMPAIGN = "{name: many, documents: reports.csv, task: {title: Normal, labels: [a, b]}, budget: 0}"
SIGNATURE = "\n\nDiscussed with Dr. Okafor on 03/14/2019."
AS_LETTERS = str.maketrans("0123456789", "bcdfghjklm")
COMPONENTS = {
    "heart": ("heart", "cardiac", "cardiomegaly", "cardiomediastinal"),
    "lungs": ("lung", "pulmonary", "consolidation", "opacity", "airspace"),
    "pleura": ("pleura", "pleural", "effusion", "pneumothorax"),
    "mediastinum": ("mediastinum", "mediastinal", "cardiomediastinal", "aorta", "hilum", "hilar"),
    "bones": ("bone", "bony", "osseous", "rib", "spine", "fracture", "vertebra"),
}


def saving(reports: list[Document]) -> None:
    for components in (COMPONENTS, {}):
        for context in (2, 0):
            maker = ItemMaker(DocumentSettings(components=components, context=context))
            ids = [each.shown.id for each in maker.occurrences(reports)]
            print(
                f"{len(components)} components, context {context}: {len(ids):,} items, "
                f"{len(set(ids)):,} bought, {1 - len(set(ids)) / len(ids):.1%} saved"
            )


def write_reports(reports: list[Document], sentences: int, path: Path) -> None:
    """The reports again and again, each with a name and a date to mask.

    Each sentence gets a made-up word, so that few are repeats.
    """
    maker = ItemMaker(DocumentSettings(context=0, mask=False))

    def rows():
        left, sizes = sentences, {}
        for number, report in enumerate(cycle(reports)):
            word = f"{number:06}".translate(AS_LETTERS)
            text = (report.text + SIGNATURE).replace(".", f" {word}.").replace(f"Dr {word}", "Dr")
            if report.id not in sizes:
                sizes[report.id] = len(maker.occurrences_in(Document("", text)))
            yield f"r{number}", text
            if (left := left - sizes[report.id]) <= 0:
                return

    write_table(("id", "text"), rows(), path)


def take_in(file: Path) -> str:
    """What the daemon does when it first starts."""
    with writing(file, or_new=True) as (store, _), store.reading() as session:
        return session.campaign.notes[0]


def export_by_document(file: Path) -> str:
    table = export_documents(file, file.with_name("out.csv"), any_label="b", evidence=True)
    return f"{len(table.rows):,} documents."


def measure(step, file: Path) -> tuple[str, float, float]:
    start = time.process_time()
    outcome = step(file)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return outcome, time.process_time() - start, megabytes


def stream(reports: list[Document], sentences: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        write_reports(reports, sentences, Path(folder, "reports.csv"))
        (file := Path(folder, "campaign.yaml")).write_text(CAMPAIGN)
        for step in (take_in, export_by_document):
            outcome, seconds, megabytes = pool.submit(measure, step, file).result()
            print(
                f"{sentences:,} sentences, {step.__name__}: {seconds:.1f} CPU-s, "
                f"{megabytes:.0f} MB. {outcome}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stream", type=int, nargs="*", metavar="SENTENCES")
    sizes = parser.parse_args().stream
    reports = list(read_documents(data_folder() / "chest-reports" / "items.csv"))
    if sizes is None:
        saving(reports)
    else:
        for sentences in sizes or (100_000, 1_000_000):
            stream(reports, sentences)


if __name__ == "__main__":
    main()
