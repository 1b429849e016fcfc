"""The operator's own review of work, which is done in the name of the HIT's requester."""

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import directory, review, workers
from mturk_pipeline.market.states import AssignmentStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS
from mturk_pipeline.market.transaction import Transaction


def approve(tx: Transaction, assignment_id: str, feedback: str | None) -> None:
    unpaid = AssignmentStatus.SUBMITTED, AssignmentStatus.REJECTED
    requester = _requester_of(tx, assignment_id, *unpaid)
    review.approve(tx, requester, assignment_id, feedback, override=True)


def reject(tx: Transaction, target: str, reason: str, every: bool) -> list[str]:
    """`target` is an assignment's id or a worker. Returns the ids of the rejected assignments."""
    if not reason.strip():
        raise PipelineError("A rejection needs a reason, which the worker sees.")
    if tx.find(ASSIGNMENTS, target):
        ids = [target]
    else:
        worker_id = workers.find(tx, target).id
        unreviewed = directory.list_assignments(tx, worker_id, AssignmentStatus.SUBMITTED)
        ids = [each.id for each in unreviewed]
        if not ids:
            raise PipelineError(
                f"{target} has no work awaiting review, and approved work cannot be rejected."
            )
        if len(ids) > 1 and not every:
            raise PipelineError(
                f"{target} has {len(ids)} assignments awaiting review. Give the id of one from "
                "`market assignments`, or add --all."
            )
    for assignment_id in ids:
        requester = _requester_of(tx, assignment_id, AssignmentStatus.SUBMITTED)
        review.reject(tx, requester, assignment_id, reason)
    return ids


def _requester_of(tx: Transaction, assignment_id: str, *allowed: AssignmentStatus) -> str:
    if (assignment := tx.find(ASSIGNMENTS, assignment_id)) is None:
        raise PipelineError(
            f"There is no assignment {assignment_id!r}. `market assignments` lists them."
        )
    if assignment.status not in allowed:
        raise PipelineError(
            f"Assignment {assignment_id} is {assignment.status.lower()}, so it is not awaiting "
            "review. `market assignments` shows the status of each."
        )
    return str(tx.get(HITS, assignment.hit_id).requester)
