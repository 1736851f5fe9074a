"""`oxyloop replay JOURNAL --verify`."""

from pathlib import Path

import typer

from controller.journal.codec import COMMAND_SCALE, Outcome
from controller.journal.reader import open_journal
from controller.journal.verify import Difference, verify
from oxyloop.period import choose, local
from oxyloop.terminal import print_json, progress
from safety.errors import InputError


def verify_command(
    path: Path, as_json: bool, start: str | None = None, end: str | None = None, model: Path | None = None
) -> None:
    with open_journal(path) as journal:
        spans = choose(journal, start, end)
        with progress("Verifying", sum(span.length_s for span in spans)) as advance:
            verdict = verify(journal, spans, model, advance)
    if not (verdict.reproduced_s or verdict.differences):
        raise InputError(f"no decision in {path} can be verified: " + "; ".join(verdict.unchecked_s))
    if as_json:
        print_json(
            {
                "reproduced": verdict.reproduced_s,
                "differences": [_explain(difference) for difference in verdict.differences],
                "unchecked": verdict.unchecked_s,
            }
        )
    else:
        whole = not (verdict.differences or verdict.unchecked_s)
        print(f"{'All ' if whole else ''}{verdict.reproduced_s:,} decisions were reproduced exactly.")
        for difference in map(_explain, verdict.differences):
            print(f"DIFFERENT at {difference.pop('time')}")
            print(*(f"  {name}: {words}" for name, words in difference.items()), sep="\n")
        for why, count in verdict.unchecked_s.items():
            print(f"{count:,} were not checked: {why}.")
    if verdict.differences:
        raise typer.Exit(1)


def _explain(difference: Difference) -> dict[str, str]:
    """Only what differs. `digest` alone means a difference finer than the journal's rounding."""
    recorded, replayed = _fields(difference.recorded), _fields(difference.replayed)
    return {"time": local(difference.unix_s).isoformat()} | {
        name: f"recorded {value!r}, replayed {replayed[name]!r}"
        for name, value in recorded.items()
        if value != replayed[name]
    }


def _fields(outcome: Outcome) -> dict[str, object]:
    flow = outcome.command / COMMAND_SCALE
    # SQLite gives back a yes or no as a number.
    state = {
        name: bool(value) if isinstance(value, int) else value
        for name, value in outcome.state._asdict().items()
    }
    return {"flow": flow, **state, "forecast": outcome.interval, "digest": outcome.digest}
