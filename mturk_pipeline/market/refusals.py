"""The errors with which the marketplace refuses a request."""

from mturk_pipeline.characters import UNSTORABLE
from mturk_pipeline.errors import PipelineError


class Refusal(PipelineError):
    """A request that the rules do not allow. `type` and `code` are the protocol's names for it."""

    def __init__(self, code: str, message: str, *, type: str = "RequestError") -> None:
        super().__init__(message)
        self.message = message  # unlike str(self), it can still be translated
        self.code = code
        self.type = type


class NotFound(Refusal):
    """It does not exist, or it is someone else's. The caller is not told which."""


def invalid(message: str) -> Refusal:
    return Refusal("InvalidParameterValue", message, type="ParameterValidationError")


def bad_combination(*parameters: str) -> Refusal:
    return Refusal(
        "InvalidParameterCombination",
        "The combination of parameters supplied to the request is invalid: "
        f"{', '.join(parameters)}.",
        type="InvalidParameterCombinationError",
    )


def wrong_state(code: str, allowed: str) -> Refusal:
    return Refusal(code, f"This operation can be called with a status of: {allowed}")


def check_range(name: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise invalid(f"{name} must be from {lowest:,} to {highest:,}, but is {value:,}.")


def check_length(name: str, text: str, longest: int, *, shortest: int = 0) -> None:
    check_range(f"The length of {name}", len(text), shortest, longest)
    if UNSTORABLE.search(text):
        raise invalid(f"{name} holds a character that cannot be stored. Type it again.")
