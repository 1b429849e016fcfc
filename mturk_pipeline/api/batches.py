"""Run an old MTurk template over a table, as a campaign with one row to a HIT."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from mturk_pipeline.api import background, running
from mturk_pipeline.api.batch_folders import (
    ROWS_FILE,
    BatchFolder,
    batch_of,
    choose_folder,
    read_folder,
    remember,
    row_ids,
)
from mturk_pipeline.api.opening import CampaignSource, opened, reading
from mturk_pipeline.campaign.from_values import as_yaml, campaign_of, write_if_changed
from mturk_pipeline.campaign.loading import DEFAULT_FILE, load_campaign
from mturk_pipeline.campaign.pages import QUESTION_BYTES
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.characters import NOT_IN_XML, UNSTORABLE
from mturk_pipeline.clock import utc_now
from mturk_pipeline.collect import reviewing
from mturk_pipeline.collect.budget import assignment_cents
from mturk_pipeline.collect.locked_settings import START_AFRESH, check_locked
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.sources import open_source
from mturk_pipeline.files.tables import Table, TableSource, path_of, read_table
from mturk_pipeline.files.writing import Cell, check_output, protect_inputs, write_table
from mturk_pipeline.market.questions import QuestionError
from mturk_pipeline.market.questions.elements import check_elements
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.money import to_dollars
from mturk_pipeline.mturk.documents import html_question
from mturk_pipeline.mturk.records import AUTO_APPROVAL_SECONDS
from mturk_pipeline.questions.batch import INPUT
from mturk_pipeline.questions.layout import Layout
from mturk_pipeline.results.batch import results
from mturk_pipeline.results.status import read_status
from mturk_pipeline.store.tables import Review
from mturk_pipeline.tabular import Tabular

PREVIEW_FILE = "preview.html"
MAX_ROWS = 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchPlan:
    folder: Path
    hits: int
    # Of those, the rows that have had no HIT yet.
    new_hits: int
    # Still to be submitted, and their cost in dollars with fees.
    assignments: int
    cost: Decimal
    # The first row's HIT.
    preview: str = field(repr=False)
    notes: Sequence[str]
    inputs: Sequence[Path] = field(repr=False)
    files: Mapping[str, str] = field(repr=False)

    def save(self) -> Path:
        """Write the batch's campaign, and return its file. `run`, `status` and `stop` take it."""
        for name, text in self.files.items():
            write_if_changed(text, self.folder / name)
        remember(self.folder)
        return self.folder / DEFAULT_FILE


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchResults(Tabular):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]] = field(repr=False)
    outcome: Outcome
    # Assignments that wait for a review.
    submitted: int
    spent: Decimal
    notes: Sequence[str]

    def table(self) -> tuple[Sequence[str], Sequence[Sequence[Cell]]]:
        return self.header, self.rows


def plan_batch(
    template: str | Path,
    rows: TableSource,
    *,
    reward: Decimal | float | str,
    assignments: int = 1,
    folder: str | Path | None = None,
    within: str | Path = ".",
    title: str | None = None,
    description: str = "",
    keywords: str = "",
    html_columns: Sequence[str] = (),
    duration_seconds: int = 3600,
    lifetime_seconds: int = 7 * 86_400,
    auto_approval_seconds: int = AUTO_APPROVAL_SECONDS,
    **settings: Any,
) -> BatchPlan:
    """Check a batch and work out its cost. Nothing is written or posted.

    `folder` holds its state, and a batch that is already there is resumed. Without it, the batch
    that has these rows is looked for, and a new one is made in the folder `within`. `settings` are
    further keys of a campaign, such as `marketplace`, `listen` or `workers`.
    """
    template, table_file = Path(template), path_of(rows)
    markup = _read_template(template)
    layout = Layout(markup)
    table = read_table(rows, layout.placeholders(()))
    records = _checked_rows(template, table, layout, html_columns)
    if folder:
        before, notes = read_folder(Path(folder).resolve()), list[str]()
    else:
        places = (within, ".", template.parent, (table_file or template).parent)
        nearby = [Path(each).resolve() for each in places]
        name = nearby[0] / f"{template.stem}-{table_file.stem if table_file else 'rows'}"
        marketplace = settings.get("marketplace", "local")
        before, notes = choose_folder(name, nearby, markup, records, marketplace)
    home, posted = before.path, before.posted
    for file in (ROWS_FILE, PREVIEW_FILE):
        protect_inputs(home / file, [template, rows])
    key_columns = before.batch.key_columns if before.batch else layout.placeholders(table.header)
    cure = "The rows already posted are known by it, so put it back."
    _require_columns(table, dict.fromkeys(key_columns, cure))
    cells = dict(zip(row_ids(records, key_columns), records, strict=True))
    preview = layout.fill(records[0], html_columns)
    form = {
        "template_html": markup,
        "html_columns": html_columns,
        "key_columns": key_columns,
        "assignments": assignments,
        "keywords": keywords,
        "auto_approval_seconds": auto_approval_seconds,
    }
    settings = {
        "name": "batch",
        "poll_seconds": 2,
        **settings,
        "items": ROWS_FILE,
        "controls": None,
        "identifiers_ok": True,
        "hit": {
            **{"items": 1, "reward": reward, "max_open": MAX_ROWS},
            **{"duration_seconds": duration_seconds, "lifetime_seconds": lifetime_seconds},
        },
        # So that `check` estimates the same cost.
        "policy": dict.fromkeys(("min_votes", "max_votes"), min(max(assignments, 1), 100)),
        "workers": {"accuracy_floor": 0, **settings.get("workers", {})},
        "task": {"title": title or template.stem, "instructions": description, "batch": form},
    }
    campaign = campaign_of(settings | {"budget": 0}, home / DEFAULT_FILE)
    _require_fit(campaign, template, preview, is_begun=bool(posted))
    wanted = sum(max(assignments - posted.get(name, 0), 0) for name in cells)
    cost = wanted * assignment_cents(campaign, assignments)
    settings["budget"] = to_dollars(before.committed_cents + cost)
    campaign_of(settings, campaign.file)
    lines = ({"id": name, **{INPUT + k: v for k, v in row.items()}} for name, row in cells.items())
    return BatchPlan(
        folder=home,
        hits=len(cells),
        new_hits=len(cells.keys() - posted.keys()),
        assignments=wanted,
        cost=to_dollars(cost),
        preview=preview,
        notes=[*table.notes, *notes, *_on_changes(before, markup, table, cells.keys())],
        inputs=[template, *filter(None, [table_file]), home / ROWS_FILE],
        files={
            PREVIEW_FILE: preview,
            ROWS_FILE: "".join(f"{json.dumps(line)}\n" for line in lines),
            DEFAULT_FILE: as_yaml(settings),
        },
    )


def batch(
    plan: BatchPlan,
    out: str | Path | None = None,
    *,
    exact: bool = False,
    until_done: bool = False,
    confirm: Callable[[str], bool] | None = None,
    on_link: Callable[[running.Link], None] | None = None,
    interrupt: threading.Event | None = None,
) -> BatchResults:
    """Post the rows that have had no HIT, and collect the answers as `run` does.

    `out` is kept up to date meanwhile. It is never replaced while it has marks to review.
    """
    if out is not None:
        check_output(Path(out), plan.inputs)
        _keep_marks(plan.folder, Path(out))
    campaign = load_campaign(plan.save())
    run = background.start(
        campaign, until_done=until_done, confirm=confirm, on_link=on_link, interrupt=interrupt
    )
    try:
        written, pause = None, campaign.poll_seconds
        while run.wait(pause) is None:
            began = time.monotonic()
            # It may be open in a spreadsheet. The last attempt, below, reports what is wrong.
            with suppress(PipelineError):
                if out is not None and written != (reviews := _reviews(campaign)):
                    batch_results(campaign, out, exact=exact)
                    written = reviews
            pause = max(campaign.poll_seconds, 10 * (time.monotonic() - began))
    finally:
        outcomes = run.end()
    found = batch_results(campaign, out, exact=exact)
    return replace(found, outcome=outcomes[campaign.name])


def batch_results(
    batch: CampaignSource, out: str | Path | None = None, *, exact: bool = False
) -> BatchResults:
    """The answers so far in Amazon's columns, written to `out` if that is given."""
    with reading(batch) as found:
        campaign = found.campaign
        header, rows = results(found.session, campaign, batch_of(campaign), utc_now())
        status = read_status(found.session, campaign, found.notes)
        submitted = reviewing.count_reviews(found.session).get(Review.SUBMITTED, 0)
    if out is not None:
        check_output(Path(out), campaign.input_files)
        _keep_marks(campaign, Path(out))
        write_table(header, rows, Path(out), exact=exact)
    has_trouble = status.refused_hits or status.deleted_hits or status.unreadable_answers
    return BatchResults(
        header=header,
        rows=rows,
        outcome=status.outcome,
        submitted=submitted,
        spent=status.spent,
        notes=status.notes if has_trouble else found.notes,
    )


def _read_template(path: Path) -> str:
    source = open_source(path, 4 * QUESTION_BYTES)
    markup = source.read_text()
    if NOT_IN_XML.search(markup) or "<" not in markup:
        raise source.refusal("this is not HTML. Give the template first, and then the table.")
    return markup


def _require_columns(table: Table, cures: Mapping[str, str]) -> None:
    absent = [name for name in cures if name not in table.header]
    table.problems += [table.lacks(quote(name), cures[name]) for name in absent]
    table.raise_problems()


def _checked_rows(
    template: Path, table: Table, layout: Layout, html_columns: Sequence[str]
) -> list[dict[str, str]]:
    cures = dict.fromkeys(html_columns, "It was named as HTML. Correct that name.")
    for name in layout.placeholders(table.header):
        cures[name] = f"Add it, or correct the placeholder in {template}."
    _require_columns(table, cures)
    rows = []
    for count, (number, cells) in enumerate(table):
        if count == MAX_ROWS:
            raise PipelineError(f"{table.path}: a batch may have {MAX_ROWS:,} rows. Split it.")
        row = {name: cell for name, cell in zip(table.header, cells, strict=True) if name}
        if UNSTORABLE.search("".join(cells)):
            table.complain(number, "it holds a zero byte or half of a character. Retype it.")
        elif (size := len(html_question(layout.fill(row, html_columns)).encode())) > QUESTION_BYTES:
            cause = f"its page has {size:,} bytes, and a HIT may have {QUESTION_BYTES:,}."
            table.complain(number, f"{cause} Shorten the row or the template.")
        rows.append(row)
    table.raise_problems()
    if not rows:
        raise PipelineError(f"{table.path}: there are no rows below the header. Add some.")
    return rows


def _require_fit(campaign: Campaign, template: Path, page: str, *, is_begun: bool) -> None:
    """Another marketplace says for itself what it can show, when the first HIT is posted."""
    try:
        if campaign.marketplace == "local":
            check_elements(page)
    except QuestionError as error:
        raise PipelineError(f"{template}: {error}") from None
    try:
        if is_begun:
            with opened(campaign) as store, store.reading() as session:
                check_locked(session, campaign)
    except InputError as error:
        cure = "Undo the change or, for a new batch, give it another folder."
        raise PipelineError(str(error).replace(START_AFRESH, cure)) from None


def _on_changes(before: BatchFolder, markup: str, table: Table, ids: Set[str]) -> Iterator[str]:
    if any(before.posted.values()) and not before.has_template(markup):
        yield (
            "The template has changed, and answers to the earlier one still count. "
            "To ask for them all again, give --folder a new name."
        )
    if gone := len(before.posted.keys() - ids):
        yield (
            f"{table.path} no longer has {count_of(gone, 'row')} posted earlier. Their open HITs "
            "are withdrawn, and their answers stay in the results. A changed row counts as new."
        )


def _reviews(batch: CampaignSource) -> Mapping[Review, int]:
    with reading(batch) as found:
        return reviewing.count_reviews(found.session)


def _keep_marks(batch: CampaignSource, out: Path) -> None:
    """Refuse to replace results in which the user has marked work that is not yet reviewed."""
    try:
        table = read_table(out, ("AssignmentId",))
    except PipelineError:
        return
    at, marks = table.find("AssignmentId"), [table.find("Approve"), table.find("Reject")]
    if at is None:
        return
    columns = [each for each in marks if each is not None]
    marked = {row[at] for _, row in table if any(row[each].strip() for each in columns)}
    if not marked:
        return
    reviews: Mapping[str, Review] = {}
    with suppress(PipelineError), reading(batch) as found:
        reviews = reviewing.reviews_of(found.session, marked)
    if any(reviews.get(name, Review.SUBMITTED) == Review.SUBMITTED for name in marked):
        raise PipelineError(
            f"{out}: its marks under Approve and Reject would be lost. "
            f"Run 'mturk-pipeline review {out}' first, or write to another file."
        )
