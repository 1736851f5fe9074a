"""oxyloop simulate: a virtual trial."""

from pathlib import Path
from typing import Annotated

import typer

from models.forecaster import Forecaster
from oxyloop.html.pages import check_output
from oxyloop.terminal import print_json, print_table, progress
from safety.errors import InputError
from sim.scenario import as_key, load_scenario, parse_duration, shipped_scenarios
from sim.virtual.cohorts import COHORTS, draw_cohort
from sim.virtual.person_file import load_person

app = typer.Typer(add_completion=False)

SCENARIOS = ["chores", "walk", "rem", "apnoea", "decline"]
PATIENTS = 10
MOST_PATIENTS = 10_000
HOURS, MOST_HOURS = 1000, 10_000


@app.command()
def simulate(
    cohort: Annotated[str | None, typer.Option(help=f"{', '.join(COHORTS)}.", show_default="mixed")] = None,
    patients: Annotated[
        int | None,
        typer.Option(min=1, max=MOST_PATIENTS, help="How many to draw.", show_default=str(PATIENTS)),
    ] = None,
    patient: Annotated[
        list[Path] | None, typer.Option(help="A patient file, in place of a cohort. May be repeated.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(
            help=f"A TOML file, or {', '.join(shipped_scenarios())}. May be repeated.",
            show_default=f"{', '.join(SCENARIOS)}; with --faults, all",
        ),
    ] = None,
    duration: Annotated[str | None, typer.Option(help='Run each scenario this long, such as "8 h".')] = None,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the cohort and all that befalls it.")] = 1,
    model: Annotated[
        Path | None, typer.Option(help="A forecaster's folder, in place of the shipped one.")
    ] = None,
    steps: Annotated[bool, typer.Option(help="Measure the step response too.")] = True,
    faults: Annotated[
        bool, typer.Option("--faults", help="Run the fault campaign in place of a trial.")
    ] = False,
    hours: Annotated[
        int | None,
        typer.Option(min=1, max=MOST_HOURS, help="Of the fault campaign.", show_default=str(HOURS)),
    ] = None,
    nights: Annotated[
        Path | None, typer.Option(help="A folder of recordings, whose alarms the fault campaign counts too.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="all cores")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Run on the Dask cluster at this address.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The HTML report.", show_default="trial.html or campaign.html")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
) -> None:
    """Run virtual patients under fixed flow, PID alone and the full controller, on identical days."""
    out = out or Path("campaign.html" if faults else "trial.html")
    scenario = scenario or (shipped_scenarios() if faults else SCENARIOS)
    check_output(out, [*(patient or ()), *map(Path, scenario)])
    scenarios = {name: load_scenario(name) for name in scenario}
    if duration is not None:
        scenarios = {name: each.lasting(parse_duration(duration)) for name, each in scenarios.items()}
    if faults:
        if cohort or patients or patient or model:
            raise InputError(
                "--faults draws its own patients and uses the shipped model: leave those options out"
            )
        from oxyloop.campaign import run_campaign

        run_campaign(scenarios, hours or HOURS, seed, nights, jobs, scheduler, out, as_json)
        return
    if hours or nights:
        raise InputError("--hours and --nights go with --faults. For a longer trial, give --duration")
    if patient and (cohort or patients):
        raise InputError("--patient takes the place of --cohort and --patients: give one or the other")
    people = [load_person(path) for path in patient or ()]
    people = people or draw_cohort(as_key(cohort or "mixed"), patients or PATIENTS, seed)
    Forecaster(model)  # a refused model stops the trial here, not in every worker

    # These need the lab extra, which --help does not.
    from oxyloop.trial_report import describe, tables, write_report
    from sim.trials.trial import Trial, run_trial, summary

    trial = Trial(people, scenarios, seed, model and model.resolve(), steps)
    with progress("Simulating", sum(task.seconds for task in trial.tasks())) as advance:
        results = run_trial(trial, advance, jobs, scheduler)
    figures = summary(results)
    if as_json:
        print_json(figures)
    else:
        print(describe(trial))
        for table in tables(figures).values():
            print_table(*table)
    write_report(out, results, figures)
    typer.echo(f"Report: {out}", err=as_json)
