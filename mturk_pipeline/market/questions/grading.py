"""Grade a qualification test by its AnswerKey."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from xml.etree.ElementTree import Element

from mturk_pipeline.market.questions.answers import Answer
from mturk_pipeline.market.questions.documents import (
    INTEGER_RANGE,
    QuestionError,
    allow_only,
    check_unique,
    integer,
    malformed,
    one_of,
    optional,
    read_document,
    required_text,
    text_of,
)
from mturk_pipeline.market.questions.forms import QuestionForm, Selection

ValueMapping = Callable[[int], Decimal | int]


@dataclass(frozen=True, slots=True)
class KeyedQuestion:
    identifier: str
    scores: dict[frozenset[str], int]
    """The score for each exact set of selections."""
    default_score: int


@dataclass(frozen=True, slots=True)
class AnswerKey:
    questions: tuple[KeyedQuestion, ...]
    value_of_sum: ValueMapping


def parse_answer_key(xml: str, test: QuestionForm) -> AnswerKey:
    root = read_document(xml, ("AnswerKey",))
    allow_only(root, "Question", "QualificationValueMapping")
    questions = tuple(map(_keyed_question, root.findall("Question")))
    if not questions:
        raise malformed("AnswerKey holds no Question.")
    check_unique([question.identifier for question in questions], "QuestionIdentifier")
    _check_against(test, questions)
    mapping = optional(root, "QualificationValueMapping")
    return AnswerKey(questions, int if mapping is None else _mapping(mapping))


def grade(key: AnswerKey, answers: Iterable[Answer]) -> int:
    """The qualification's value: the mapped sum of scores, with halves rounded away from zero."""
    chosen = {answer.identifier: frozenset(answer.selections) for answer in answers}
    total = sum(
        question.scores.get(chosen.get(question.identifier, frozenset()), question.default_score)
        for question in key.questions
    )
    value = int(Decimal(key.value_of_sum(total)).to_integral_value(ROUND_HALF_UP))
    return max(INTEGER_RANGE[0], min(value, INTEGER_RANGE[-1]))


def _keyed_question(element: Element) -> KeyedQuestion:
    allow_only(element, "QuestionIdentifier", "AnswerOption", "DefaultScore")
    scores: dict[frozenset[str], int] = {}
    for option in element.findall("AnswerOption"):
        allow_only(option, "SelectionIdentifier", "AnswerScore")
        selections = frozenset(map(text_of, option.findall("SelectionIdentifier")))
        scores.setdefault(selections, integer(option, "AnswerScore"))
    identifier = required_text(element, "QuestionIdentifier")
    return KeyedQuestion(identifier, scores, integer(element, "DefaultScore", default=0))


def _check_against(test: QuestionForm, keyed: Iterable[KeyedQuestion]) -> None:
    """A slip in the key would otherwise fail every worker in silence."""
    offered = {}
    for question in test.questions:
        if not isinstance(question.answer, Selection):
            raise QuestionError(
                f"The test's question {question.identifier!r} takes free text, which an AnswerKey "
                "cannot grade. Make it a selection, or leave out the key."
            )
        offered[question.identifier] = question.answer.labels
    for each in keyed:
        if each.identifier not in offered:
            raise QuestionError(f"The AnswerKey's question {each.identifier!r} is not in the test.")
        if unknown := set().union(*each.scores) - offered[each.identifier].keys():
            raise QuestionError(
                f"The AnswerKey scores {min(unknown)!r} for the question {each.identifier!r}, "
                "which has no such selection in the test."
            )


def _mapping(parent: Element) -> ValueMapping:
    element = one_of(parent, "PercentageMapping", "ScaleMapping", "RangeMapping")
    if element.tag == "RangeMapping":
        return _range_mapping(element)
    if element.tag == "PercentageMapping":
        maximum = integer(element, "MaximumSummedScore")
        if maximum < 1:
            raise malformed("MaximumSummedScore must be 1 or more.")
        return lambda total: Decimal(100 * total) / maximum
    multiplier = required_text(element, "SummedScoreMultiplier")
    if not re.fullmatch(r"[+-]?([0-9]{1,10}(\.[0-9]*)?|\.[0-9]+)", multiplier):
        raise malformed("SummedScoreMultiplier must be a decimal number.")
    return lambda total: total * Decimal(multiplier)


def _range_mapping(element: Element) -> ValueMapping:
    allow_only(element, "SummedScoreRange", "OutOfRangeQualificationValue")
    ranges = [
        (
            range(integer(each, "InclusiveLowerBound"), integer(each, "InclusiveUpperBound") + 1),
            integer(each, "QualificationValue"),
        )
        for each in element.findall("SummedScoreRange")
    ]
    otherwise = integer(element, "OutOfRangeQualificationValue")
    return lambda total: next((value for span, value in ranges if total in span), otherwise)
