"""The calls that we make to Prolific. Only this module and `offer` know its paths and fields."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from mturk_pipeline.market.prolific.places import Transition
from mturk_pipeline.market.prolific.replies import (
    Balance,
    BonusBatch,
    HourlyRates,
    Named,
    Quote,
    Status,
    StudyCost,
    StudyReply,
    SubmissionReply,
)
from mturk_pipeline.market.prolific.transport import Access, ProlificError, Transport, retrying
from mturk_pipeline.money import to_dollars

Shape = TypeVar("Shape")


class Prolific:
    def __init__(self, transport: Transport) -> None:
        self._http = transport

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._http.close()

    def workspaces(self) -> list[Named]:
        return self._list(Named, "/workspaces/")

    def projects(self, workspace: str) -> list[Named]:
        return self._list(Named, f"/workspaces/{workspace}/projects/")

    def balance(self, workspace: str) -> Balance:
        return self._get(Balance, f"/workspaces/{workspace}/balance/")

    def hourly_floor_cents(self, workspace: str, currency: str) -> int | None:
        """None if Prolific does not say. It checks the rate itself when the study is drafted."""
        path = f"/reward-recommendations/?workspace_id={workspace}&currency={currency}"
        try:
            newest_first = self._get(list[HourlyRates], path)
        except ProlificError:
            return None
        return newest_first[0].min_reward_per_hour if newest_first else None

    def quote_cents(self, reward_cents: int, places: int) -> int:
        body = {"reward": reward_cents, "total_available_places": places}
        reply = self._http.repeatable("POST", "/study-cost-calculator/", body)
        return _parse(Quote, reply).total_cost

    def groups(self, workspace: str) -> list[Named]:
        return self._list(Named, "/participant-groups/", workspace_id=workspace)

    def create_group(self, workspace: str, name: str) -> Named:
        body = {"workspace_id": workspace, "name": name}
        return _parse(Named, self._http.once("POST", "/participant-groups/", body))

    def add_to_group(self, group: str, participants: Sequence[str]) -> None:
        path = f"/participant-groups/{group}/participants/"
        self._http.repeatable("POST", path, {"participant_ids": list(participants)})

    def studies(self, project: str) -> list[Named]:
        return self._list(Named, f"/projects/{project}/studies/")

    def study(self, study: str) -> StudyReply:
        return self._get(StudyReply, f"/studies/{study}/")

    def create_study(self, fields: Mapping[str, object]) -> StudyReply:
        return _parse(StudyReply, self._http.once("POST", "/studies/", fields))

    def update_study(self, study: str, fields: Mapping[str, object]) -> StudyReply:
        return _parse(StudyReply, self._http.repeatable("PATCH", f"/studies/{study}/", fields))

    def set_places(self, study: str, total: int) -> StudyReply:
        return self.update_study(study, {"total_available_places": total})

    def move_study(self, study: str, action: Transition) -> StudyReply:
        """Repeated only after throttling, which has no effect."""
        path = f"/studies/{study}/transition/"
        reply = retrying(_is_throttled)(self._http.once, "POST", path, {"action": action})
        return _parse(StudyReply, reply)

    def charged_cents(self, study: str) -> int:
        return self._get(StudyCost, f"/studies/{study}/cost/").cents

    def submission_counts(self, study: str) -> dict[str, int]:
        return self._get(dict[Status, int], f"/studies/{study}/submissions/counts/")

    def submissions(self, study: str) -> list[SubmissionReply]:
        query = {"study": study, "page_size": "100", "ordering": "started_at"}
        return self._list(SubmissionReply, "/submissions/", **query)

    def submission(self, submission: str) -> SubmissionReply:
        return self._get(SubmissionReply, f"/submissions/{submission}/")

    def approve(self, submission: str) -> SubmissionReply:
        path = f"/submissions/{submission}/transition/"
        return _parse(SubmissionReply, self._http.repeatable("POST", path, {"action": "APPROVE"}))

    def prepare_bonus(self, study: str, submission: str, cents: int) -> BonusBatch:
        """Price a bonus without paying it. Only this call takes dollars or pounds, not cents."""
        body = {"study_id": study, "csv_bonuses": f"{submission},{to_dollars(cents)}"}
        reply = self._http.repeatable("POST", "/submissions/bonus-payments/", body)
        return _parse(BonusBatch, reply)

    def pay_bonus(self, batch: str) -> None:
        """Prolific pays again each time that this is called for the same batch."""
        self._http.once("POST", f"/bulk-bonus-payments/{batch}/pay/")

    def _get(self, shape: type[Shape], path: str) -> Shape:
        return _parse(shape, self._http.repeatable("GET", path))

    def _list(self, shape: type[Shape], path: str, **query: str) -> list[Shape]:
        return [_parse(shape, row) for row in self._http.rows(path, **query)]


def connect() -> Prolific:
    """With the token and the address that the environment gives."""
    return Prolific(Transport(Access.from_environment()))


def _is_throttled(error: ProlificError) -> bool:
    return error.status == 429


def _parse(shape: type[Shape], reply: Any) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(reply)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the body"
        raise ProlificError(f"Cannot read Prolific's reply ({place}: {fault['msg']}).") from None
