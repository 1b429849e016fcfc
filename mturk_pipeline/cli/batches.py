"""`batch` and `review`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline.cli.logs import start_logging
from mturk_pipeline.cli.options import option
from mturk_pipeline.cli.output import say, say_notes
from mturk_pipeline.cli.running import EXIT_CODES, print_link
from mturk_pipeline.cli.signals import ask, interruption
from mturk_pipeline.messages import count_of

DAY = 86_400
ENDINGS = {
    "unfinished": "The same command resumes, and 'stop' on {folder} withdraws the open HITs.",
    "held": "Some rows could not be posted. Correct what the notes say, and run this again.",
    "out of funds": "The account at the marketplace is out of funds. Add some, and run this again.",
    "out of budget": "The rest would cost more than was stated. Run this again to post it.",
}


def batch(
    template: Annotated[Path, typer.Argument(help="HTML with ${column} where a cell goes.")],
    rows: Annotated[Path, typer.Argument(metavar="INPUT", help="A table: one row, one HIT.")],
    reward: Annotated[str, option("DOLLARS", "For one assignment.")],
    assignments: Annotated[int, option("N", "Workers for each row.")] = 1,
    out: Annotated[
        Path | None, option("OUT", "The results, kept up to date meanwhile.", "-o", "--out")
    ] = None,
    marketplace: Annotated[str, option("URL", "An endpoint. `local` is embedded.")] = "local",
    until_done: Annotated[
        bool, typer.Option("--until-done", help="Exit when every assignment is submitted.")
    ] = False,
    preview: Annotated[
        Path | None, option("PAGE", "Write the first HIT here, state the cost and post nothing.")
    ] = None,
    html: Annotated[
        list[str] | None, option("COLUMN", "Its cells are markup, not text. May be repeated.")
    ] = None,
    title: Annotated[str | None, option("TEXT", "The default is the template's name.")] = None,
    description: Annotated[str, option("TEXT", "Shown in the list of HITs.")] = "",
    keywords: Annotated[str, option("TEXT", "With commas between them.")] = "",
    duration: Annotated[int, option("SECONDS", "Time a worker has after accepting.")] = 3600,
    lifetime: Annotated[int, option("SECONDS", "Time until a HIT is renewed.")] = 7 * DAY,
    auto_approve: Annotated[int, option("SECONDS", "Time you have to review.")] = 3 * DAY,
    approval_rate: Annotated[
        int | None, option("PERCENT", "The lowest approval rate that a worker may have.")
    ] = None,
    locale: Annotated[
        list[str] | None, option("CODE", "Where workers must live, as GB. May be repeated.")
    ] = None,
    qualification: Annotated[
        list[str] | None,
        option("ID[:COMPARATOR[:N,N]]", "As 3ABC or 3ABC:GreaterThan:80. Up to three."),
    ] = None,
    listen: Annotated[str | None, option("HOST:PORT", "Of the embedded marketplace.")] = None,
    public_url: Annotated[str | None, option("URL", "Where workers reach it.")] = None,
    folder: Annotated[
        Path | None,
        option("DIR", "Its state, usually TEMPLATE-INPUT.batch beside OUT. A new one posts again."),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="No apostrophe before cells that a spreadsheet runs.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Post without asking.")] = False,
) -> None:
    """Run an old MTurk template over a table, and write results in Amazon's columns.

    The same template and rows again resume the batch, under any names, and post no row twice.

    Example: mturk-pipeline batch hit.html input.csv --reward 0.05 --assignments 3 -o results.csv
    """
    from mturk_pipeline.api import batches
    from mturk_pipeline.files.writing import check_page, write_table, write_text

    plan = batches.plan_batch(
        template,
        rows,
        reward=reward,
        assignments=assignments,
        folder=folder,
        within=out.parent if out else ".",
        title=title,
        description=description,
        keywords=keywords,
        html_columns=html or (),
        duration_seconds=duration,
        lifetime_seconds=lifetime,
        auto_approval_seconds=auto_approve,
        marketplace=marketplace,
        listen=listen,
        public_url=public_url,
        workers={
            "approval_rate": approval_rate,
            "locales": locale,
            "qualifications": [*map(_requirement, qualification or ())],
        },
    )
    say_notes(plan.notes)
    say(
        f"{count_of(plan.hits, 'HIT')}, {plan.new_hits:,} of them new. "
        f"{count_of(plan.assignments, 'assignment')} to come, for ${plan.cost:,} with fees."
    )
    page = preview or plan.folder / batches.PREVIEW_FILE
    check_page(page, plan.inputs)
    write_text(plan.preview, page)
    say(f"The first HIT is in {page}")
    if preview or (plan.new_hits and not yes and sys.stdin.isatty() and not ask("Post them?")):
        say("Nothing was posted.")
        return
    with interruption() as interrupt:
        start_logging()
        found = batches.batch(
            plan,
            out,
            exact=exact,
            until_done=until_done,
            confirm=lambda question: yes or ask(question),
            on_link=lambda link: print_link(link, sys.stdout if out else sys.stderr),
            interrupt=interrupt,
        )
    if out is None:
        write_table(found.header, found.rows, None, exact=exact)
    say_notes(found.notes)
    say(f"Wrote {count_of(len(found.rows), 'assignment')} to {out or 'standard output'}.")
    if found.submitted:
        say(
            f"{found.submitted:,} of them will be approved at their AutoApprovalTime. To decide "
            "sooner, fill in Approve or Reject and give the file to 'mturk-pipeline review'."
        )
    if found.outcome in ENDINGS:
        say(ENDINGS[found.outcome].format(folder=plan.folder))
    raise typer.Exit(EXIT_CODES.get(found.outcome, 0))


def review(
    results: Annotated[Path, typer.Argument(help="A batch's results, with your marks.")],
    folder: Annotated[
        Path | None, option("DIR", "The batch's. Needed only if it is not found.")
    ] = None,
) -> None:
    """Approve a batch's rows with x under Approve, and reject those with a reason under Reject.

    Example: mturk-pipeline review results.csv
    """
    from mturk_pipeline.api import batch_reviews

    done = batch_reviews.review_batch(results, folder)
    say_notes(done.notes)
    earlier = f" {done.unchanged:,} had been done before." * bool(done.unchanged)
    say(f"Approved {done.approved:,} and rejected {done.rejected:,}.{earlier}")


def _requirement(typed: str) -> dict[str, object]:
    name, _, rest = typed.partition(":")
    comparator, _, values = rest.partition(":")
    return {
        "id": name,
        "comparator": comparator or None,
        "values": (values and values.split(",")) or (),
    }
