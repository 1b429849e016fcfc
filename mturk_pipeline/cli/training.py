"""The `train` and `predict` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mturk_pipeline.cli.options import (
    AsJson,
    CampaignFile,
    Exact,
    MinConfidence,
    TableOut,
    TaskOption,
)
from mturk_pipeline.cli.output import print_json, print_table, say, say_notes

if TYPE_CHECKING:
    from mturk_pipeline.files.writing import Cell

FIGURES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f_score": "F-score",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "mean_absolute_error": "Mean absolute error",
}
PREDICTED_DIGITS = 6


def train(
    file: CampaignFile,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="MODEL", help="Save the model here.")
    ] = None,
    model: Annotated[
        Literal["ngram", "tfidf", "embedding"],
        typer.Option(
            help="The paper's n-grams, the slower and usually better tf-idf, or a pretrained "
            "encoder, which needs the fewest labels and also reads images."
        ),
    ] = "ngram",
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For embedding: a Hugging Face model or a folder."),
    ] = None,
    min_confidence: MinConfidence = "not",
    include_disputed: Annotated[
        bool, typer.Option("--include-disputed", help="Add disputed and unsettled items.")
    ] = False,
    task: TaskOption = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to the crowd's labels, and test it on the controls.

    Example: mturk-pipeline train campaign.yaml -o model.json
    """
    from mturk_pipeline.api.training import train as train_model

    training = train_model(
        file,
        out,
        model=model,
        encoder=encoder,
        min_confidence=min_confidence,
        include_disputed=include_disputed,
        task=task,
    )
    if as_json:
        print_json(training)
    else:
        figures = {name: getattr(training, key) for key, name in FIGURES.items()}
        print_table(
            [
                ("Model", f"{training.model}, {training.features:,} features"),
                ("Training items", f"{training.items:,}"),
                ("Controls tested on", f"{training.controls:,}"),
                *((name, f"{value:.3f}") for name, value in figures.items() if value is not None),
            ]
        )
    say_notes(training.notes)
    say(f"Wrote {out}" if out else "To keep the model for `predict`, add: -o model.json")


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The file that `train` wrote.")],
    items: Annotated[
        Path, typer.Argument(metavar="ITEMS", help="Items or documents: a table or a folder.")
    ],
    out: TableOut = None,
    by_document: Annotated[
        bool,
        typer.Option("--by-document", help="Give one label for each document and component."),
    ] = False,
    any_label: Annotated[
        str | None,
        typer.Option(
            "--any",
            metavar="LABEL",
            help="Roll up by document, and give this label wherever any one sentence has it.",
        ),
    ] = None,
    exact: Exact = False,
) -> None:
    """Label new items or documents with a model: id,label,probability.

    Example: mturk-pipeline predict model.json reports.csv --by-document --any abnormal
    """
    from mturk_pipeline.api import predicting
    from mturk_pipeline.files.writing import check_output, write_table

    check_output(out, [model, items])
    predictions = (
        predicting.predict_documents(model, items, any_label=any_label)
        if by_document or any_label is not None
        else predicting.predict(model, items)
    )
    header, rows = predictions.table()
    write_table(header, (list(map(_cell, row)) for row in rows), out, exact=exact)
    has_classes = any(e.probability and not isinstance(e.label, tuple) for e in predictions)
    if by_document and any_label is None and has_classes:
        say_notes(["Sentences were averaged. To let one finding decide, add: --any LABEL"])
    if out:
        say(f"Wrote {out}")


def _cell(value: str | float | tuple[str, ...] | None) -> "Cell":
    if isinstance(value, tuple):
        from mturk_pipeline.files.cell_types import cell_text
        from mturk_pipeline.files.writing import TypedCell

        return TypedCell(list(value), "|".join(map(cell_text, value)))
    return round(value, PREDICTED_DIGITS) if isinstance(value, float) else value
