"""Every worker sees the examples, so those of documents are masked as their items are."""

from mturk_pipeline.campaign.settings import Campaign, Example
from mturk_pipeline.documents.masking import mask


def as_shown(example: Example, campaign: Campaign) -> Example:
    """One that is left with `identifiers` is held back."""
    if campaign.identifiers_ok is True and example.identifiers:
        return example.model_copy(update={"identifiers_ok": True})
    if campaign.identifiers_ok is True or example.identifiers_ok or not campaign.documents:
        return example
    replacements = mask(example.text).replacements

    def moved(at: int) -> int:
        before = (each for each in replacements if each.end <= at)
        return at + sum(len(each.placeholder) - (each.end - each.start) for each in before)

    answers = dict(example.answers)
    for question in (each for each in campaign.questions if each.needs_text and replacements):
        if typed := campaign.task.answer_of(example, question):
            value = question.read_cell(typed)
            value = question.with_offsets(value, lambda start, end: (moved(start), moved(end)))
            answers[question.name] = question.as_field(value)
    masked = {key: mask(getattr(example, key)).text for key in ("text", "component", "why")}
    return example.model_copy(update={**masked, "answers": answers})
