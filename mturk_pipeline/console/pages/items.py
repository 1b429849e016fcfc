"""The list of items, one item, and the controls."""

from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.records import Source, State

FILTERS = ("task", "search", "state", "label", "source", "worker", "document")
# The items that one request looks at. The first is quick, and the page asks for the rest.
FIRST_LOOK, FURTHER_LOOK = 5_000, 200_000
ROWS = 50


def items(visit: Visit) -> Response:
    filters = {name: visit.text(name).strip() for name in FILTERS}
    start = visit.whole_number("start")
    try:
        found, problem = _search(visit, filters, start), ""
    except PipelineError as error:  # such as a mistyped worker, which the form is to keep
        found, problem = api.ItemPage([], None), str(error)
    return visit.page(
        "items.html",
        found=found,
        problem=problem,
        filters=filters,
        is_short=len(found.items) < ROWS,
        states=[*State, "control", "dropped"],
        sources=list(Source),
    )


def _search(visit: Visit, filters: dict[str, str], start: int) -> api.ItemPage:
    return api.search_items(
        visit.campaign.source,
        task=filters["task"] or None,
        search=filters["search"],
        state=filters["state"],
        label=filters["label"],
        source=filters["source"],
        worker=filters["worker"],
        document=filters["document"],
        start=start,
        limit=ROWS,
        within=FURTHER_LOOK if start else FIRST_LOOK,
    )


def item(visit: Visit) -> Response:
    detail = api.item_detail(
        visit.campaign.source, visit.text("id"), task=visit.text("task") or None
    )
    return visit.page("item.html", detail=detail)


def release(visit: Visit) -> Response:
    file = visit.campaign.file
    item = api.item_detail(file, visit.text("id")).summary.item.id
    visit.confirm("Show this item to workers just as it is? Do so only if it identifies nobody.")
    if (cleared := api.settings_of(file).identifiers_ok) is not True:
        api.change_settings(file, {"identifiers_ok": [*dict.fromkeys([*(cleared or ()), item])]})
    return go(f"{visit.campaign.url}/items?state=held", "Released.")


def image(visit: Visit) -> Response:
    item = visit.text("id") if visit.text("id") in visit.campaign.pictured else visit.item_id("id")
    content, kind = api.item_image(visit.campaign.source, item, visit.whole_number("frame"))
    return Response(content, media_type=kind, headers={"Content-Security-Policy": "sandbox"})


def controls(visit: Visit) -> Response:
    source = visit.campaign.source
    return visit.page(
        "controls.html", doubtful=api.doubtful_controls(source), status=api.overview(source).status
    )


ROUTES = [
    Page("GET", f"{CAMPAIGN}/items", items),
    Page("GET", f"{CAMPAIGN}/item", item),
    Page("POST", f"{CAMPAIGN}/release", release),
    Page("GET", f"{CAMPAIGN}/image", image, for_experts=True),
    Page("GET", f"{CAMPAIGN}/controls", controls),
]
