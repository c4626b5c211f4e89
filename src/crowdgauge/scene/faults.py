"""What is wrong with a scene, said once for a file's author and once for the page's user."""

import re
from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crowdgauge.schema import field_path


class FieldError(ValueError):
    def __init__(self, field: str, cause: str, plain: str = "", also: tuple[str, ...] = ()) -> None:
        """`plain` names no key. `also` are other fields that could be the faulty one."""
        super().__init__(f"{field}: {cause}")
        self.fault = Fault((field, *also), plain or _sentence(cause))


@dataclass(frozen=True)
class Fault:
    fields: tuple[str, ...]
    """Such as `zones[0].name`. Empty for the scene as a whole."""
    words: str


_BY_TYPE = {
    "greater_than_equal": "This must be {ge:g} or more.",
    "greater_than": "This must be more than {gt:g}.",
    "less_than_equal": "This must be {le:g} or less.",
    "string_too_short": "This needs a name.",
    "too_long": "There can be at most {max_length} of these.",
    "too_short": "This needs at least {min_length} points.",
    "missing": "This is still needed.",
    "float_parsing": "This must be a number.",
    "float_type": "This must be a number.",
}
_BY_CAUSE = {
    r"(warning_\w+) is above": "The warning must come before the limit. Lower it, or clear it.",
    r"(\w+) must be at least": "The camera must be higher than people's heads.",
    r"()its edges cross": "Its edges cross each other. Drag a corner to untangle them.",
    r"()it has no area": "Its corners lie on one line. Drag them apart.",
    r"()give one of": "Give one of the focal length and the two angles, and clear the others.",
    r"()its two points": "Both ends are at the same place. Drag them apart.",
}


def faults_in(error: BaseException) -> list[Fault]:
    """Of an error from reading or placing a scene."""
    cause = error.__context__ or error
    if isinstance(cause, ValidationError):
        return [_fault(details) for details in cause.errors(include_url=False)[:20]]
    return [cause.fault if isinstance(cause, FieldError) else Fault((), str(error))]


def _fault(details: ErrorDetails) -> Fault:
    field, context = field_path(details["loc"]), details.get("ctx", {})
    if isinstance(error := context.get("error"), FieldError):
        return error.fault
    if details["type"] in _BY_TYPE:
        return Fault((field,), _BY_TYPE[details["type"]].format(**context))
    cause = str(error or details["msg"])
    for pattern, words in _BY_CAUSE.items():
        if match := re.match(pattern, cause):
            return Fault((f"{field}.{match[1]}".rstrip("."),), words)
    return Fault((field,), _sentence(cause))


def _sentence(cause: str) -> str:
    return f"{cause[:1].upper()}{cause[1:].rstrip('.')}."
