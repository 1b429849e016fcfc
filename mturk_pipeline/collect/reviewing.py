"""Carry out the verdicts that were committed with each answer."""

from mturk_pipeline.campaign.spelling import count_of
from mturk_pipeline.collect import standing
from mturk_pipeline.collect.job import Job
from mturk_pipeline.collect.recording import REVIEW_OF_STATUS
from mturk_pipeline.mturk.failures import NotFound, Refused
from mturk_pipeline.store import hits, payments
from mturk_pipeline.store.tables import AssignmentRow, Review


def review(job: Job) -> None:
    def send(assignment: AssignmentRow) -> Review:
        rejected = assignment.review == Review.TO_REJECT
        feedback = job.campaign.workers.reject_feedback if rejected else None
        try:
            return REVIEW_OF_STATUS[job.marketplace.review(assignment.mturk_id, rejection=feedback)]
        except NotFound:
            if _hit_exists(job, assignment):
                # Work submitted a moment ago may be unknown to one of the marketplace's servers.
                raise
            # Its HIT is deleted, which needs all work reviewed. Assume the costlier verdict.
            return Review.APPROVED

    with job.store.reading() as books:
        waiting = payments.unreviewed(books)
    outcomes = {row.id: each for row, each in job.each("review work", send, waiting).items()}
    if not outcomes:
        return
    if refusals := [each for each in outcomes.values() if isinstance(each, Refused)]:
        job.log.warning(
            "The marketplace refused the verdict on %s (%s). Each poll tries again.",
            *(count_of(len(refusals), "assignment"), refusals[0]),
        )
    with job.store.writing() as books:
        overruled = set()
        for row in payments.unreviewed(books):
            outcome = outcomes.get(row.id)
            if isinstance(outcome, Review):
                if (outcome == Review.REJECTED) != (row.review == Review.TO_REJECT):
                    overruled.add(row.hit_id)
                row.review = outcome
        affected = (item for hit in hits.with_ids(books, overruled) for item in hit.items)
        standing.refresh_items(books, job.policies, affected)


def _hit_exists(job: Job, assignment: AssignmentRow) -> bool:
    with job.store.reading() as books:
        (hit,) = hits.with_ids(books, [assignment.hit_id])
    try:
        return job.marketplace.hit(hit.remote_id).status != "Disposed"
    except NotFound:
        return False
