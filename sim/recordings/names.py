"""Which column or channel holds what, judged by its name."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from safety.errors import InputError
from sim.recordings.recording import Choices


class Role(NamedTuple):
    title: str
    option: str
    names: tuple[str, ...]
    """Patterns for a whole name, less its spaces and units. An earlier one wins."""


SPO2 = Role(
    "SpO2",
    "--spo2-column",
    (
        r"sp[o0]2(level|value)?\d?",
        r"(sa[o0]2|osat|(blood)?(o2|oxygen)(level|sat|sats|saturation)|(blood)?oxygen|sats?|saturation)\d?",
        r".*(sp[o0]2|sao2|oxygensat|o2sat|pulseox|sauerstoffs).*",
    ),
)
PULSE = Role(
    "pulse",
    "--pulse-column",
    (r"(pulse|pulserate|pr|puls|pouls|pulso)\d?", r"(hr|heartrate|bpm)\d?", r"pulse(?!ox).*|.*pulse(rate)?"),
)
FLOW = Role("flow", "--flow-column", (r"(o2|oxygen)flow(rate)?|flowo2|o2lpm", r"flow(rate)?"))
TIME = Role(
    "time",
    "--time-column",
    (
        r"(date(and)?)?time(stamp)?|timeofday|clock|(uhr)?zeit|heure|hora",
        r"t|ts|elapsed.*|seconds?|secs?|minutes?|epoch|time.*|.*time(stamp)?",
    ),
)
DATE = Role("date", "--time-column", (r"date|datum|fecha",))
TIME_PARTS = [
    Role("time", "--time-column", (name,))
    for name in ("year", "month", "day", "hour", "min|minute", "sec|second")
]
"""Where each has a column of its own."""
PPG = Role("PPG", "", (r"pleth|ppg", r"pleth.*"))
RESPIRATION = Role("respiration", "", (r"resp",))
ECG = Role("ECG", "", (r"ii",))

UNITS = {"percent", "pct", "bpm", "lpm", "s", "ms", "in"}
UNIT_PHRASE = re.compile(r"(?<=.)[(\[]\D*[)\]]|[ _]l[/_ ]?min", re.IGNORECASE)
ABOUT_A_CHANNEL = re.compile(
    r"remind|alarm|alert|stat(us|e)|quality|flag|event|forecast|limit|target|wave|zone"
)
NONE = "none"


class Columns(NamedTuple):
    spo2: int
    pulse: int | None
    flow: int | None


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", normalize("NFKC", name).casefold())


def matches(role: Role, names: Sequence[str]) -> list[int]:
    """The places of the names that fit the role best."""
    keys = [_key(name) for name in names]
    for pattern in role.names:
        fitting = [
            i for i, key in enumerate(keys) if re.fullmatch(pattern, key) and not ABOUT_A_CHANNEL.search(key)
        ]
        if fitting:
            return fitting
    return []


def is_exact(role: Role, name: str) -> bool:
    """Whether it names the role, and does not just mention it."""
    return bool(matches(role._replace(names=role.names[:-1]), [name]))


def first(role: Role, names: Sequence[str]) -> int | None:
    return next(iter(matches(role, names)), None)


def pick(role: Role, names: Sequence[str], choice: str | None) -> int | None:
    if choice is None:
        found = matches(role, names)
    elif choice.casefold() == NONE:
        return None
    else:
        found = [i for i, name in enumerate(names) if words(name) == words(choice) or choice == str(i + 1)]
        found = found or [i for i, name in enumerate(names) if _key(name) == _key(choice)]
        if not found:
            raise InputError(f"{role.option} {choice!r} is not among its columns: {listing(names)}")
    if len(found) > 1:
        options = listing([names[i] for i in found])
        raise InputError(
            f"it is ambiguous which column is {role.title}: {options}. "
            f"Give {role.option} a name or a column number"
        )
    return found[0] if found else None


def pick_columns(names: Sequence[str], choices: Choices, notes: list[str]) -> Columns:
    spo2 = pick(SPO2, names, choices.spo2)
    if spo2 is None:
        raise InputError(
            f"there is no SpO2 in it, only {listing(names)}. "
            f"If one of these is SpO2, name it with {SPO2.option}"
        )
    # "Pulse 2" belongs with "SpO2 2".
    partners = [i for i in matches(PULSE, names) if words(names[i])[1:] == words(names[spo2])[1:]]
    paired = len(partners) == 1 and choices.pulse is None
    pulse = partners[0] if paired else pick(PULSE, names, choices.pulse)
    columns = Columns(spo2, pulse, pick(FLOW, names, choices.flow))
    roles = zip((SPO2, PULSE, FLOW), columns, strict=True)
    notes.append(
        "Read " + ", ".join(f"{role.title} from {names[i]!r}" for role, i in roles if i is not None) + "."
    )
    return columns


def listing(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + (" and more" if len(names) > most else "")


def _key(name: str) -> str:
    head, *rest = words(UNIT_PHRASE.sub(" ", normalize("NFKC", name))) or [""]
    return head + "".join(word for word in rest if word not in UNITS)
