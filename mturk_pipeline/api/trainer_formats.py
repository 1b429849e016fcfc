"""Writes spans or pairs in a shape that a training library reads."""

from collections.abc import Iterator
from pathlib import Path

from mturk_pipeline.api.opening import CampaignSource, reading
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.writing import protect_inputs
from mturk_pipeline.messages import count_of
from mturk_pipeline.records import Confidence, Item, Value
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.tables import Export
from mturk_pipeline.results.trainer_formats import FORMATS, LeftOut


def export_as(
    campaign: CampaignSource,
    format: str,
    out: str | Path | None = None,
    *,
    min_confidence: Confidence | str = Confidence.NOT,
    include_disputed: bool = False,
    method: str | None = None,
    task: str | None = None,
    exact: bool = False,
) -> Export:
    """Spans as `conll` or `spacy`, or pairs as `preference`: prompt, chosen and rejected.

    `task` names the question, where several have the type.
    """
    if (shape := FORMATS.get(format)) is None:
        raise PipelineError(f"There is no format {format!r}. Use one of {', '.join(FORMATS)}.")
    if out is not None and Path(out).suffix.lower() not in shape.suffixes:
        raise PipelineError(f"{out}: for {format}, end the name in {' or '.join(shape.suffixes)}.")
    with reading(campaign) as opened:
        campaign, left_out = opened.campaign, LeftOut()
        if out is not None:
            protect_inputs(Path(out), campaign.input_files)
        offered = [campaign.question_named(task)] if task else campaign.questions
        fitting = [each for each in offered if isinstance(each, shape.question_type)]
        if len(fitting) != 1:
            cure = "Name one with --task." if fitting else "Leave out --format."
            kind = shape.question_type.model_fields["type"].default
            raise PipelineError(f"{campaign.file}: {format} needs one {kind} question. {cure}")
        entries = Entries(opened.session, campaign, fitting, Confidence(min_confidence), method)

        def labelled() -> Iterator[tuple[Item, Value]]:
            for item, (entry,) in entries.for_export():
                if (value := entry.value(include_disputed=include_disputed)) is None:
                    left_out["item", "without a label"] += 1
                else:
                    yield item, value

        table = shape.make(labelled(), left_out)
    notes = (f"Left out {count_of(n, thing)} {why}." for (thing, why), n in left_out.items())
    return table.saved(out, (*opened.notes, *notes), exact=exact)
