"""Each class's share among a campaign's labelled items, corrected by its audit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.consensus.estimates import LEVEL, Estimates, Interval, estimate_shares
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import Question, column
from mturk_pipeline.results.accuracy import as_audited, read_audit
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.store.sessions import CampaignSession

MAX_GROUPS = 1000
REPEATS_COUNT_ONCE = "A sentence that several documents repeat counts once in these figures."


def read_estimates(
    session: CampaignSession,
    campaign: Campaign,
    question: Question,
    *,
    by: str | None = None,
    level: float = LEVEL,
    width: float | None = None,
) -> Estimates | None:
    """None while no item is settled.

    An audit is drawn from the labels that no expert gave, so it corrects only those. The expert's
    own are then added as they are.
    """
    _check_column(session, campaign, by)
    labels: list[str] = []
    groups: list[str] = []
    audited: dict[int, str] = {}
    decided: dict[str, Counter[str]] = defaultdict(Counter)
    unresolved = 0
    for item, (entry,) in Entries(session, campaign, [question]):
        group = "" if by is None else column(item, by).strip()
        crowd = as_audited(entry)
        if crowd.by_expert is None and (value := crowd.value()) is not None:
            if entry.audit is not None:
                audited[len(labels)] = str(entry.audit)
            labels.append(str(value))
            groups.append(group)
        elif entry.by_expert is not None:
            decided[group][str(entry.by_expert)] += 1
        else:
            unresolved += 1
    if not labels:
        return None
    if len(set(groups)) > MAX_GROUPS:
        cause = f"the column {quote(by or '')} has over {MAX_GROUPS:,} values."
        raise PipelineError(f"{campaign.items}: {cause} Give --by a column with fewer.")
    found = estimate_shares(
        labels,
        audited,
        classes=question.classes,
        groups=None if by is None else groups,
        level=level,
        width=width,
    )
    nothing = Estimates(
        level=level, items=0, audited=0, shares=dict.fromkeys(found.shares, Interval(0, 0, 0, 0))
    )
    names = () if by is None else sorted({*found.groups, *decided})
    left_out = (
        f"These shares leave out {count_of(unresolved, 'item')} without a label, which may differ "
        "from the rest. `disputed` and `decide` bring in those on which people disagree."
    )
    return replace(
        _with_decisions(found, sum(decided.values(), Counter())),
        groups={n: _with_decisions(found.groups.get(n, nothing), decided[n]) for n in names},
        notes=(
            *[REPEATS_COUNT_ONCE] * bool(session.campaign.documents),
            *[left_out] * bool(unresolved),
            *read_audit(session, campaign, question).notes,
        ),
    )


def label_rows(
    session: CampaignSession,
    campaign: Campaign,
    question: Question,
    by: str | None,
    *,
    has_sample: bool,
    with_repeats: bool,
) -> Iterator[dict[str, str]]:
    """Every item, for a sample that was drawn from them all. An unresolved one has no label.

    `with_repeats`, a sentence comes for each place in the documents, as in an export.
    """
    _check_column(session, campaign, by)
    entries = Entries(session, campaign, [question])
    for item, (entry,) in entries.for_export() if with_repeats else entries:
        # Beside a sample, without decisions, which may have been made for its items alone.
        value = (replace(entry, by_expert=None) if has_sample else entry).value()
        label = "" if value is None else question.as_text(value)
        yield {"item": item.id, "label": label, "group": column(item, by).strip() if by else ""}


def _check_column(session: CampaignSession, campaign: Campaign, by: str | None) -> None:
    headers = list(session.campaign.headers)
    if documents := session.campaign.documents:
        headers = ["component", *documents["show"]]  # the others differ between an item's repeats
    if by is not None and header_key(by) not in map(header_key, headers):
        known = listing(headers)
        raise PipelineError(
            f"{campaign.items}: there is no column {quote(by)} to group by. Use one of {known}."
        )


def _with_decisions(found: Estimates, decided: Counter[str]) -> Estimates:
    total = found.items + decided.total()

    def mixed(name: str, share: float | None) -> float | None:
        return None if share is None else (share * found.items + decided[name]) / total

    shares = {
        name: Interval(*(mixed(name, n) for n in (e.estimate, e.low, e.high, e.uncorrected)))
        for name, e in found.shares.items()
    }
    return replace(found, items=total, shares=shares) if decided else found
