"""The commands that read a file of votes: `import`, `aggregate` and `rehearse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.options import (
    AsJson,
    CampaignFile,
    ColumnOption,
    Exact,
    TableOut,
    TaskOption,
    column_mapping,
    option,
)
from mturk_pipeline.cli.output import print_json, print_table, say, say_notes

if TYPE_CHECKING:
    from mturk_pipeline.consensus.adaptive.trade_off import Outcome

METHOD_HELP = (
    "Classes: auto (default), dawid-skene, majority, clopper-pearson, error-weighted. "
    "Scores: bias-noise (default), mean. Ranks: bradley-terry (default), rank-score. "
    "Pairs: as classes. Multilabel and spans: auto (default), majority, clopper-pearson. "
    "Classes, scores and ranks: evolve-accuracy, evolve-agreement."
)
ModelVotes = Annotated[
    Path | None, option("FILE", "Models' answers: item,model,label[,confidence].")
]


def import_votes(
    file: CampaignFile,
    results: Annotated[
        Path,
        typer.Argument(
            metavar="VOTES",
            help="A table of item, worker and label, or the results of MTurk, Label Studio, "
            "doccano, Argilla, Toloka or Appen.",
        ),
    ],
    column: ColumnOption = None,
    task: TaskOption = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out votes on items not in the campaign.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Take in votes collected elsewhere. Importing a file twice adds nothing.

    Example: mturk-pipeline import campaign.yaml Batch_1234_batch_results.csv
    """
    imported = api.import_votes(
        file, results, columns=column_mapping(column), task=task, skip_unknown=skip_unknown
    )
    say_notes(imported.notes)
    if as_json:
        print_json(imported)
    else:
        print(
            f"Votes read: {imported.read:,}. New: {imported.added:,}. "
            f"Workers: {imported.workers:,}."
        )


def aggregate(
    votes: Annotated[
        Path,
        typer.Argument(
            help="A table of item, worker and label (for ranks: left, right, worker and the "
            "winner as label; for spans also start and end), or the results "
            "of MTurk, Label Studio, doccano, "
            "Argilla, Toloka or Appen."
        ),
    ],
    task: Annotated[
        str, option("TYPE", "classify, multilabel, spans, pairwise, score or rank.")
    ] = "classify",
    method: Annotated[str | None, option("NAME", METHOD_HELP)] = None,
    controls: Annotated[
        Path | None, typer.Option(help="A table of item and label: the answers that you know.")
    ] = None,
    items: Annotated[
        Path | None,
        typer.Option(help="A table of item and text, which auto learns from and spans need."),
    ] = None,
    model_votes: ModelVotes = None,
    column: ColumnOption = None,
    out: TableOut = None,
    exact: Exact = False,
) -> None:
    """Turn a file of votes into one label for each item. No campaign is needed.

    Example: mturk-pipeline aggregate votes.csv --controls known.csv -o labels.csv
    """
    result = api.aggregate(
        votes,
        task=task,
        method=method,
        controls=controls,
        items=items,
        model_votes=model_votes,
        columns=column_mapping(column),
        out=out,
        exact=exact,
    )
    if out is None:
        result.write(exact=exact)
    say_notes(result.notes)
    ties = f" Ties, left without a label: {result.ties:,}." if result.ties else ""
    workers = len(result.weights)
    say(f"Items: {len(result.items):,}. Workers: {workers:,}. Method: {result.method}.{ties}")


def rehearse(
    votes: Annotated[
        Path, typer.Argument(help="A table of item,worker,label, or a folder with votes.csv.")
    ],
    truth: Annotated[
        Path | None, option("FILE", "The right item,label. By default, truth.csv nearby.")
    ] = None,
    model_votes: ModelVotes = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="Plot accuracy against cost, as .png, .svg or .pdf."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Rehearsals of each policy.")] = 5,
    controls: Annotated[
        int | None,
        typer.Option(help="Items that serve as controls. By default 30% of the truth, up to 300."),
    ] = None,
    target_accuracy: Annotated[
        float | None, option("SHARE", "The adaptive policy's target.")
    ] = None,
    column: ColumnOption = None,
    as_json: AsJson = False,
) -> None:
    """Replay recorded votes under both policies, and compare accuracy and cost.

    Example: mturk-pipeline rehearse votes.csv --truth truth.csv -o rehearsal.png
    """
    rehearsal = api.rehearse(
        votes,
        truth,
        model_votes=model_votes,
        plot=out,
        seeds=seeds,
        controls=controls,
        target_accuracy=target_accuracy,
        columns=column_mapping(column),
    )
    if as_json:
        print_json(rehearsal)
    else:
        _print_rehearsal(rehearsal)
    if out:
        say(f"Wrote the plot to {out}.")
    say_notes(rehearsal.notes)


def _print_rehearsal(rehearsal: "api.Rehearsal") -> None:
    header = ("policy", "answers per item", "accuracy", "over seeds", "settled", "their accuracy")
    print_table([(name, *_policy_row(each)) for name, each in rehearsal.by_name.items()], header)
    change = rehearsal.adaptive.mean.accuracy - rehearsal.agreement.mean.accuracy
    print(
        f"\nOn {rehearsal.items:,} items with {rehearsal.controls:,} controls, adaptive pays for "
        f"{abs(rehearsal.saving):.0%} {'fewer' if rehearsal.saving >= 0 else 'more'} answers "
        f"than agreement. Its accuracy differs by {change * 100:+.1f} points."
    )
    if alone := rehearsal.adaptive_without_models:
        mean = rehearsal.adaptive.mean
        print(
            f"That is with the models, which settle {mean.model_share:.0%} of the items with no "
            f"paid vote. It costs {mean.answers_per_item / alone.mean.answers_per_item:.0%} of "
            "what adaptive costs without them."
        )


def _policy_row(outcome: "Outcome") -> tuple[str, ...]:
    mean, accuracies = outcome.mean, [run.accuracy for run in outcome.runs]
    return (
        f"{mean.answers_per_item:.2f}",
        f"{mean.accuracy:.1%}",
        f"{min(accuracies):.1%} to {max(accuracies):.1%}",
        f"{mean.settled_share:.0%}",
        "" if mean.settled_accuracy is None else f"{mean.settled_accuracy:.1%}",
    )
