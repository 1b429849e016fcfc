import pytest

from mturk_pipeline.market.questions import QuestionError, grade, parse_answer_key, parse_test
from mturk_pipeline.market.questions.answers import Answer
from tests.market.questions.documents import (
    counts,
    document,
    form,
    free_text,
    question,
    selection,
    tag,
)

TEST = parse_test(
    form(
        question("one", selection("a", "b")),
        question("many", selection("a", "b", "c", settings=counts(1, 3))),
    )
)


def keyed(identifier, scores, more=""):
    options = (
        tag(
            "AnswerOption",
            *(tag("SelectionIdentifier", each) for each in chosen),
            tag("AnswerScore", score),
        )
        for chosen, score in scores.items()
    )
    return tag("Question", tag("QuestionIdentifier", identifier), *options, more)


def value(one, many, mapping=""):
    xml = document(
        "AnswerKey",
        keyed("one", {"a": 1, "b": -2}),
        keyed("many", {"ab": 4}, tag("DefaultScore", -1)),
        mapping and tag("QualificationValueMapping", mapping),
    )
    answers = [Answer("one", selections=tuple(one)), Answer("many", selections=tuple(many))]
    return grade(parse_answer_key(xml, TEST), [each for each in answers if each.selections])


def ranges(low, high):
    bounds = tag("InclusiveLowerBound", low) + tag("InclusiveUpperBound", high)
    return tag(
        "RangeMapping",
        tag("SummedScoreRange", bounds, tag("QualificationValue", 70)),
        tag("OutOfRangeQualificationValue", 7),
    )


@pytest.mark.parametrize(
    ("one", "many", "total"), [("a", "ba", 5), ("a", "abc", 0), ("b", "a", -3), ("", "", -1)]
)
def test_only_the_exact_set_of_selections_earns_its_score(one, many, total):
    assert value(one, many) == total


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        (tag("PercentageMapping", tag("MaximumSummedScore", 8)), 63),  # 62.5
        (tag("PercentageMapping", tag("MaximumSummedScore", 6)), 83),
        (tag("ScaleMapping", tag("SummedScoreMultiplier", "0.5")), 3),
        (tag("ScaleMapping", tag("SummedScoreMultiplier", "9999999999")), 2**31 - 1),
        (ranges(5, 9), 70),
        (ranges(0, 5), 70),
        (ranges(0, 4), 7),
    ],
)
def test_a_sum_of_five_is_mapped_to_the_qualifications_value(mapping, expected):
    assert value("a", "ab", mapping) == expected


@pytest.mark.parametrize(
    "mapping",
    [
        tag("PercentageMapping", tag("MaximumSummedScore", 0)),
        tag("ScaleMapping", tag("SummedScoreMultiplier", "NaN")),
        ranges(0, 1) * 2,
    ],
)
def test_a_mapping_that_gives_no_value_is_refused(mapping):
    with pytest.raises(QuestionError, match="must"):
        value("a", "ab", mapping)


@pytest.mark.parametrize(
    ("key", "test", "reason"),
    [
        (keyed("two", {"a": 1}), TEST, "'two' is not in the test"),
        (keyed("one", {"z": 1}), TEST, "scores 'z'"),
        (keyed("one", {"a": 1}), parse_test(form(question("one", free_text()))), "free text"),
    ],
)
def test_a_key_must_fit_its_test(key, test, reason):
    with pytest.raises(QuestionError, match=reason):
        parse_answer_key(document("AnswerKey", key), test)
