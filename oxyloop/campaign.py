"""oxyloop simulate --faults: runs the campaign, and shows the same tables in the terminal and on a page."""

from collections.abc import Mapping
from pathlib import Path

import typer

from models.forecaster import Forecaster
from oxyloop.html.pages import number, write_page
from oxyloop.terminal import print_json, print_table, progress
from oxyloop.trial_report import Table
from sim.campaign.campaign import Campaign, Figures
from sim.recordings.read import read_folder
from sim.scenario import Scenario

OXIMETERS = {"true_oximeter": "True oximeter", "over_reading_oximeter": "Over-reading by 2 to 4"}
COSTS = {
    "mean_spo2": "Mean SaO2, %",
    "under_band_percent": "Under band, % of time",
    "under_85_percent": "Under 85, %",
    "silent_85_percent": "Under 85 in silence, %",
}


def run_campaign(
    scenarios: Mapping[str, Scenario],
    hours: int,
    seed: int,
    nights: Path | None,
    jobs: int | None,
    scheduler: str | None,
    out: Path,
    as_json: bool,
) -> None:
    """Exits with status 1 if the product failed."""
    Forecaster()  # a refused model stops the campaign here, not in every worker
    campaign = Campaign(scenarios, hours, seed, list(read_folder(nights)) if nights else ())
    with progress("Simulating faults", campaign.seconds) as advance:
        figures = campaign.run(advance, jobs, scheduler)
    if as_json:
        print_json(figures)
    else:
        print(describe(figures))
        for table in tables(figures).values():
            print_table(*table)
        print(*verdict(figures), sep="\n")
    write_report(out, figures)
    typer.echo(f"Report: {out}", err=as_json)
    if figures["failures"]:
        raise typer.Exit(1)


def describe(figures: Figures) -> str:
    cover = "every" if figures["every_fault_in_every_scenario"] else "too few hours for every"
    return (
        f"A simulation of {figures['hours']:,.0f} h from seed {figures['seed']}: "
        f"{figures['single_runs']} runs with one fault ({cover} fault in every scenario) "
        f"and {figures['pair_runs']} with two."
    )


def verdict(figures: Figures) -> list[str]:
    return [f"Failed: {failure}." for failure in figures["failures"]] or [
        "Passed: no rule was broken, and with a true oximeter nobody spent over 60 s longer under 85 % "
        "than on fixed flow without an alarm."
    ]


def tables(figures: Figures) -> dict[str, Table]:
    found = {
        "faults": _faults(figures),
        "harm": _harm(figures),
        "over_reading": Table(
            ["Oximeter's error", *COSTS.values()],
            [[name, *(number(row[key]) for key in COSTS)] for name, row in figures["over_reading"].items()],
        ),
        "nights": _nights(figures),
    }
    return {name: table for name, table in found.items() if table.rows}


def _faults(figures: Figures) -> Table:
    rows = [
        [
            kind,
            row["group"],
            row["alarms"][0] if row["alarms"] else "none can tell",
            f"{row['alarmed']} of {row['runs']}",
            *(number(row[key], 0) for key in ("median_delay_s", "longest_delay_s", "silent_excess_s")),
        ]
        for kind, row in figures["faults"].items()
    ]
    return Table(["Fault", "Part", "Alarm", "Alarmed", "Median, s", "Longest, s", "Silent excess, s"], rows)


def _harm(figures: Figures) -> Table:
    rows = [
        [
            label,
            *map(str, (row["runs"], row["silent_excess_s"], len(row["over_the_limit"]))),
            _alarmed(row),
        ]
        for key, label in OXIMETERS.items()
        if (row := figures[key])["runs"]
    ]
    return Table(["All runs", "Runs", "Worst silent excess, s", "Over 60 s", "Desaturations alarmed"], rows)


def _nights(figures: Figures) -> Table:
    rows = [
        [
            name,
            str(row["nights"]),
            *(number(row[key]) for key in ("per_night", "median_per_night", "most_per_night")),
            next(iter(row["alarms"]), "none"),
            _alarmed(row),
        ]
        for name, row in figures["nights"].items()
    ]
    header = [
        "Audible alarms per 8 h",
        "People",
        "Mean",
        "Median",
        "Most",
        "Commonest",
        "Desaturations alarmed",
    ]
    return Table(header, rows)


def _alarmed(row: Figures) -> str:
    return f"{row['desaturations'] - row['unalarmed']} of {row['desaturations']}"


def write_report(path: Path, figures: Figures) -> None:
    write_page(
        path,
        "campaign.html",
        lede=describe(figures),
        verdict=verdict(figures),
        failed=bool(figures["failures"]),
        tables=tables(figures),
    )
