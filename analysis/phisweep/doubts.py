"""Warnings and remarks. A warning reads "code: reason", and the simulator chooses the codes."""

from .aliases import Json

UNFINISHED = "unfinished: the point is not finished"
# Release 0.1.0 stored its remarks among the warnings. These phrases tell them apart.
_RELEASED_REMARKS = (
    " is null ",
    " are null",
    "can oscillate",
    "depends on the step",
    "the gauge",
    "under 2 tau",
)


def code_of(warning: str) -> str:
    code, colon, _ = warning.partition(": ")
    return code if colon else "other"


def warnings_and_remarks(entry: Json) -> tuple[list[str], list[str]]:
    """Those of a point's entry in the summary, which is empty before the point has begun."""
    warnings = list(entry.get("warnings", [UNFINISHED]))
    if "remarks" in entry:
        return warnings, list(entry["remarks"])
    remarks = [text for text in warnings if any(words in text for words in _RELEASED_REMARKS)]
    return [text for text in warnings if text not in remarks], remarks
