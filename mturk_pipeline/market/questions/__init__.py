"""The protocol's question and answer documents: reading, showing, checking and grading them."""

from mturk_pipeline.market.questions.answers import Fields, answers_xml, free_text_answers
from mturk_pipeline.market.questions.documents import QuestionError
from mturk_pipeline.market.questions.filling import FilledForm, ShownForm, read_form, show_form
from mturk_pipeline.market.questions.formats import (
    ExternalQuestion,
    HtmlQuestion,
    parse_posted_question,
    parse_question,
    parse_test,
)
from mturk_pipeline.market.questions.forms import QuestionForm
from mturk_pipeline.market.questions.frames import (
    PREVIEW_ASSIGNMENT_ID,
    frame_page,
    frame_url,
    script,
)
from mturk_pipeline.market.questions.grading import grade, parse_answer_key

__all__ = [
    "PREVIEW_ASSIGNMENT_ID",
    "ExternalQuestion",
    "Fields",
    "FilledForm",
    "HtmlQuestion",
    "QuestionError",
    "QuestionForm",
    "ShownForm",
    "answers_xml",
    "frame_page",
    "frame_url",
    "free_text_answers",
    "grade",
    "parse_answer_key",
    "parse_posted_question",
    "parse_question",
    "parse_test",
    "read_form",
    "script",
    "show_form",
]
