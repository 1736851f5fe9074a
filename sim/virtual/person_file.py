"""Patient files: TOML that gives any of a Person's figures. The rest are those of a typical COPD patient."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from pydantic_core import to_json

from controller.files import load_toml, write_atomically
from safety.errors import InputError
from sim.virtual.body import at_rest, resting_case
from sim.virtual.person import Person
from sim.virtual.steady import solve

FORMAT = 1
FLOW_STEP_LPM = 0.25


@dataclass(frozen=True)
class PersonFile(Person):
    format: Literal[1] = 1
    name: Annotated[str, Field(max_length=80)] = ""
    prescribed_flow: Annotated[float, Field(strict=True, allow_inf_nan=False)] = nan  # until titrated


def load_person(path: Path) -> Person:
    """Without a prescribed flow in the file, one is titrated."""
    figures = vars(load_toml(path, PersonFile)).copy()
    if figures == vars(PersonFile()):
        raise InputError(f"{path} gives no figures of a patient, such as shunt = 0.05")
    del figures["format"]
    person = replace(Person(**figures), name=figures["name"] or path.stem)
    try:
        if np.isnan(person.prescribed_flow):
            person = titrated(replace(person, prescribed_flow=person.min_flow))
        _ = person.prescription
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if np.isnan(at_rest(person).sao2[0]):
        raise InputError(
            f"{path}: on {person.prescribed_flow:g} L/min these lungs and this heart cannot supply "
            f"vo2_ml_min = {person.vo2_ml_min:g}. Lower it or the shunt, or raise mean_vq or cardiac output"
        )
    return person


def titrated(person: Person) -> Person:
    """On the least flow that rests in the upper half of the band, or else the most allowed."""
    band = person.prescription
    flows_lpm = np.append(np.arange(band.min_flow, band.max_flow, FLOW_STEP_LPM), band.max_flow)
    enough = solve(resting_case(person, flows_lpm)).sao2 >= (band.target_low + band.target_high) / 2
    return replace(person, prescribed_flow=float(flows_lpm[enough.argmax() if enough.any() else -1]))


def write_person(path: Path, figures: Mapping[str, float | str | bool], comment: str = "") -> None:
    """`figures` holds some or all of a Person's fields."""
    lines = (f"{name} = {to_json(value).decode()}\n" for name, value in {"format": FORMAT, **figures}.items())
    write_atomically(path, "".join([f"# {comment}\n" if comment else "", *lines]).encode())
