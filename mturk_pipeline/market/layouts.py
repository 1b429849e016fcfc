"""Layouts: HTML with `${name}` placeholders, which a HIT can name in place of a Question."""

import re
from collections.abc import Mapping

from mturk_pipeline.market import requesters
from mturk_pipeline.market.identifiers import content_id
from mturk_pipeline.market.questions.documents import MAX_BYTES, QuestionError, namespace
from mturk_pipeline.market.questions.elements import ANSWERING, crowd_tags, has_form
from mturk_pipeline.market.questions.formats import parse_question
from mturk_pipeline.market.refusals import NotFound, invalid
from mturk_pipeline.market.tables import LAYOUTS
from mturk_pipeline.market.transaction import Transaction

PLACEHOLDER = re.compile(r"\$\{([^${}]+)\}")
OWN_DOCTYPE = re.compile(r"\s*<!doctype", re.IGNORECASE)
PAGE_START = (
    '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>HIT</title>'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
)
# The addresses are Amazon's, as in any old template, and are rewritten when the page is served.
FORM_START = (
    '<script src="https://s3.amazonaws.com/mturk-public/externalHIT_v1.js"></script>'
    '<form name="mturk_form" id="mturk_form" method="post" '
    'action="https://www.mturk.com/mturk/externalSubmit">'
    '<input type="hidden" name="assignmentId" id="assignmentId">'
)
FORM_END = (
    '<p><input type="submit" id="submitButton" value="Submit"></p></form>'
    "<script>turkSetAssignmentID();</script>"
)


def add(tx: Transaction, requester: str, template: str, layout_id: str | None = None) -> str:
    """Store a layout. Given an id, such as the one an old program names, it replaces that one."""
    requesters.named(tx, requester)
    fill_layout(template, dict.fromkeys(layout_parameters(template), ""))
    if layout_id and not re.fullmatch(r"[A-Z0-9]{1,64}", layout_id):
        raise invalid("A layout id is up to 64 capital letters and digits.")
    layout_id = layout_id or content_id(requester, template)
    if not tx.insert_if_new(LAYOUTS, id=layout_id, requester=requester, template=template):
        if tx.get(LAYOUTS, layout_id).requester != requester:
            raise invalid(f"The layout id {layout_id} belongs to another requester.")
        tx.update(LAYOUTS, layout_id, template=template)
    return layout_id


def question_from(
    tx: Transaction, requester: str, layout_id: str, parameters: Mapping[str, str]
) -> str:
    layout = tx.find(LAYOUTS, layout_id)
    if layout is None or layout.requester != requester:
        raise NotFound(
            "HITLayoutDoesNotExist",
            f"HITLayout {layout_id} does not exist. Add it with `market add-layout`.",
        )
    return fill_layout(layout.template, parameters)


def layout_parameters(template: str) -> frozenset[str]:
    """Those that need a value. One such as `${a.b}` may be a script's, so it can do without."""
    return frozenset(name for name in PLACEHOLDER.findall(template) if re.fullmatch(r"\w+", name))


def fill_layout(template: str, parameters: Mapping[str, str]) -> str:
    """An HTMLQuestion. Values go in unescaped, since requesters pass markup in them on purpose."""
    places = PLACEHOLDER.findall(template)
    if missing := sorted(layout_parameters(template) - parameters.keys()):
        raise QuestionError(f"HITLayoutParameters lacks a value for: {', '.join(missing)}.")
    if unknown := sorted(parameters.keys() - places):
        raise QuestionError(f"The layout has no placeholder for: {', '.join(unknown)}.")
    # Measured first: a long value in an often repeated placeholder could fill the memory.
    if sum(len(parameters.get(name, "")) for name in places) > MAX_BYTES:
        raise QuestionError(f"The layout's values come to over {MAX_BYTES:,} bytes. Shorten them.")
    html = PLACEHOLDER.sub(lambda found: parameters.get(found[1], found[0]), _whole_page(template))
    content = html.replace("]]>", "]]]]><![CDATA[>")
    xml = (
        f'<HTMLQuestion xmlns="{namespace("HTMLQuestion")}">'
        f"<HTMLContent><![CDATA[{content}]]></HTMLContent>"
        "<FrameHeight>0</FrameHeight></HTMLQuestion>"
    )
    parse_question(xml)
    return xml


def _whole_page(template: str) -> str:
    # Crowd elements bring a form of their own.
    if not has_form(template) and not crowd_tags(template) & ANSWERING:
        return PAGE_START + FORM_START + template + FORM_END
    return template if OWN_DOCTYPE.match(template) else PAGE_START + template
