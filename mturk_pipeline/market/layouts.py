"""Layouts: HTML with `${name}` placeholders, which a HIT can name in place of a Question."""

import re
from collections.abc import Mapping

from mturk_pipeline.market import requesters
from mturk_pipeline.market.identifiers import content_id
from mturk_pipeline.market.questions import fill_layout, layout_parameters
from mturk_pipeline.market.refusals import NotFound, invalid
from mturk_pipeline.market.tables import LAYOUTS
from mturk_pipeline.market.transaction import Transaction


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
