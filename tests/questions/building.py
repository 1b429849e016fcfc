"""Campaigns and items for the tests of the question types."""

from pathlib import Path

from mturk_pipeline.campaign.pages import Page
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import packing
from mturk_pipeline.collect.packing import Stock
from mturk_pipeline.records import Confidence, Item
from mturk_pipeline.results.snapshot import Results

AWKWARD = "AT&T <LOD and BP >140 ]]> 😀 µg ${x} {{x}}"


def make_campaign(type_name="classify", *, task=None, questions=(), **keys):
    labels = ("normal", "abnormal") if type_name in ("classify", "compare") else ()
    asked = {"questions": questions} if questions else {"type": type_name, "labels": labels}
    return Campaign(
        file=Path("campaign.yaml"),
        name="test",
        items=Path("items.csv"),
        controls=Path("controls.csv"),
        budget=10,
        task={"title": "Normal or abnormal?", **asked, **(task or {})},
        **keys,
    )


class Task:
    """A campaign's first question, with its page."""

    def __init__(self, campaign):
        self.campaign, self.question = campaign, campaign.questions[0]
        self.page = Page(campaign, next(iter(campaign.forms.values())))
        self.render, self.field = self.page.render, campaign.task.field_of(self.question)

    def read_answer(self, fields, ids, worker):
        return self.question.read_form(fields, self.field, list(map(Item, ids)), worker)

    def further_votes(self, item, votes):
        values = [vote.value for vote in votes if item in (vote.item, vote.loser)]
        return self.question.further_votes(values, self.campaign.policy)

    def label(self, items, controls, votes, min_confidence=Confidence.NOT, method=None):
        results = Results(self.campaign, self.question, items, controls, votes, {})
        return results.label(min_confidence, method)

    def pack(self, stock, limit, rng):
        return packing.pack(self.campaign, self.question, stock, limit, rng)

    def first_hits(self, items, controls):
        return packing.first_hits(self.campaign, self.question, items, controls)


def make_task(type_name="classify", **keys):
    return Task(make_campaign(type_name, **keys))


def make_items(count, prefix="i"):
    return [Item(f"{prefix}{number}", text=f"Sentence {number}.") for number in range(count)]


def make_controls(truths):
    return [Item(f"c{n}", text=f"Control {n}.", truth=truth) for n, truth in enumerate(truths)]


def make_stock(waiting, controls=(), rate=1.0, *, earlier=(), items=None):
    return Stock(
        waiting=waiting,
        controls=controls,
        controls_per_hit=rate,
        hits_so_far=len(earlier),
        items=waiting if items is None else items,
        earlier_hits=[[item.id for item in hit] for hit in earlier],
    )
