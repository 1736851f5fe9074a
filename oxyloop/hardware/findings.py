"""What a check found."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


OK, WARNING, FAILED = tuple(Verdict)


class Finding(NamedTuple):
    subject: str
    verdict: Verdict
    detail: str
    """Unless all is well, the cause and its cure."""

    def __str__(self) -> str:
        return f"{self.verdict.upper():8}{self.subject:14}{self.detail}"


def judged(subject: str, passed: bool, seen: str, cure: str) -> Finding:
    return Finding(subject, OK, f"{seen}.") if passed else Finding(subject, FAILED, f"{seen}. {cure}.")
