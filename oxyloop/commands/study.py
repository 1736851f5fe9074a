"""`oxyloop study`. Each study is imported only when it is run, so that help and mistakes cost no wait."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxyloop.terminal import progress
from safety.errors import InputError

if TYPE_CHECKING:
    from oxyloop.studies.harness.findings import Advance, Findings

app = typer.Typer(add_completion=False, no_args_is_help=True, help="Redo one of five published studies.")

Out = Annotated[Path | None, typer.Option(help="The report. Default: oxyloop-study-NAME.html.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Recordings = Annotated[list[Path] | None, typer.Argument(help="Recordings, or folders of them.")]
ByFolder = Annotated[
    bool | None,
    typer.Option("--by-folder/--by-file", help="What is one person. In a single folder, each file is."),
]
Spo2Column = Annotated[str | None, typer.Option(help="Where a recording has several: its name or number.")]


@app.command()
def spo2(
    recordings: Recordings = None,
    table: Annotated[
        Path | None, typer.Option(help="In place of recordings: person, time_s, spo2, ppg and resp.")
    ] = None,
    ahead: Annotated[int, typer.Option(min=0, max=60, help="Seconds ahead to predict. 0 is now.")] = 1,
    quick: Annotated[bool, typer.Option("--quick", help="Try only the smallest settings.")] = False,
    by_folder: ByFolder = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """SpO2 from instantaneous PPG and respiration, split by row and by person."""
    inputs = _one_source(recordings, table, "the BIDMC folder, which `oxyloop data bidmc` downloads")

    def study(advance: "Advance") -> "Findings":
        from oxyloop.studies.harness.findings import portion
        from oxyloop.studies.harness.sources import Source
        from oxyloop.studies.spo2 import samples, study

        read = (
            samples.read_table(table)
            if table
            else Source(inputs, by_folder=by_folder).read(portion(advance, 0.05))
        )
        return study.run(samples.gather(read, ahead), portion(advance, 1 if table else 0.95), quick)

    _conduct("spo2", study, inputs, out, json)


@app.command()
def status(
    recordings: Recordings = None,
    table: Annotated[
        Path | None, typer.Option(help="In place of recordings: spo2, pulse and, if they recur, person.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="The table's column of your own statuses.")] = None,
    target_low: Annotated[float, typer.Option(help="The bottom of the band, for the product's labels.")] = 88,
    spo2_column: Spo2Column = None,
    by_folder: ByFolder = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """A depth-4 tree from SpO2 and pulse to a status, as rules."""
    inputs = _one_source(recordings, table, "a folder of oximeter files")
    if label and not table:
        raise InputError("--label names a column of --table")

    def study(advance: "Advance") -> "Findings":
        from oxyloop.studies import status
        from oxyloop.studies.harness.findings import portion
        from oxyloop.studies.harness.sources import Source

        if table:
            return status.run(status.from_table(table, label), target_low, advance)
        vitals = status.from_recordings(Source(inputs, spo2_column, by_folder).read(portion(advance, 0.5)))
        return status.run(vitals, target_low, portion(advance, 0.5))

    _conduct("status", study, inputs, out, json)


@app.command()
def lung(
    gases: Annotated[
        Path | None, typer.Argument(help="A patient's two rows of FiO2, PaO2, PaCO2, pH and haemoglobin.")
    ] = None,
    patient: Annotated[
        Path | None, typer.Option(help="The patient file to write. Default: GASES' name, with .toml.")
    ] = None,
    home: Annotated[
        bool, typer.Option("--home", help="A stable home-oxygen patient: shunt is at most 10 %.")
    ] = False,
    cases: Annotated[
        int, typer.Option(min=1000, max=500_000, help="Simulated lungs to learn from.")
    ] = 20_000,
    out: Out = None,
    json: Json = False,
) -> None:
    """Shunt and V/Q mismatch from two blood gases. Not validated for prescribing."""
    if (patient or home) and not gases:
        raise InputError("--patient and --home go with a table of two blood gases: give one")

    def study(advance: "Advance") -> "Findings":
        from oxyloop.studies.lung import patient as one_patient
        from oxyloop.studies.lung import study

        if gases is None:
            return study.run(cases, advance)
        measured, target = one_patient.read_gases(gases, home), patient or Path(f"{gases.stem}.toml")
        if target.exists():
            raise InputError(
                f"{target} exists, and is left as it is: remove it, or give --patient another name"
            )
        if target.suffix != ".toml" or not target.parent.is_dir():
            raise InputError(f"--patient must name a .toml file in a folder that exists, not {target}")
        return one_patient.run(measured, home, target, cases, advance)

    _conduct("lung", study, [gases] if gases else [], out, json)


@app.command()
def early_warning(
    recordings: Annotated[
        list[Path] | None, typer.Argument(help="Journals, recordings or folders. Default: simulated flares.")
    ] = None,
    events: Annotated[Path | None, typer.Option(help="A table of recording and time (or hours).")] = None,
    clinical: Annotated[Path | None, typer.Option(help="A table of recording and other columns.")] = None,
    patients: Annotated[int, typer.Option(min=10, max=1000, help="How many to simulate.")] = 60,
    days: Annotated[int, typer.Option(min=6, max=60, help="How long to simulate each.")] = 14,
    spo2_column: Spo2Column = None,
    by_folder: ByFolder = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Beat-interval variability as a warning of decline, beside the rising-need alarm."""
    if bool(recordings) != bool(events) or (clinical and not events):
        raise InputError("give both recordings and --events, or neither to use simulated flares")

    def study(advance: "Advance") -> "Findings":
        from oxyloop.studies.early_warning import flares, records, study
        from oxyloop.studies.harness.findings import portion
        from oxyloop.studies.harness.sources import Source

        if recordings and events:
            read = Source(recordings, spo2_column, by_folder).with_files(portion(advance, 0.5))
            cohort = records.gather(read, events, clinical)
        else:
            cohort = flares.simulate(patients, days, portion(advance, 0.5))
        return study.run(cohort, portion(advance, 0.5))

    _conduct(
        "early-warning", study, [path for path in (*(recordings or ()), events, clinical) if path], out, json
    )


@app.command()
def screening(
    table: Annotated[Path, typer.Argument(help="A table with FEV1, FVC and the columns to predict from.")],
    label: Annotated[
        str | None, typer.Option(help="A yes-or-no column, in place of FEV1/FVC < 0.70.")
    ] = None,
    person: Annotated[str | None, typer.Option(help="The column that says whose row it is.")] = None,
    drop: Annotated[list[str] | None, typer.Option(help="A column to leave out. May be repeated.")] = None,
    smote: Annotated[bool, typer.Option("--smote", help="Oversample by SMOTE, not by copying.")] = False,
    folds: Annotated[int, typer.Option(min=3, max=10)] = 10,
    out: Out = None,
    json: Json = False,
) -> None:
    """Eight classifiers for airway obstruction, oversampled soundly and unsoundly."""

    def study(advance: "Advance") -> "Findings":
        from oxyloop.studies.screening import study, subjects

        return study.run(subjects.read_subjects(table, label, person, drop or ()), advance, smote, folds)

    _conduct("screening", study, [table], out, json)


def _one_source(recordings: list[Path] | None, table: Path | None, example: str) -> list[Path]:
    if bool(recordings) == bool(table):
        raise InputError(f"give either recordings, such as {example}, or --table")
    return [table] if table else recordings or []


def _conduct(
    name: str, study: Callable[["Advance"], "Findings"], inputs: Iterable[Path], out: Path | None, json: bool
) -> None:
    from threadpoolctl import threadpool_limits

    from oxyloop.html.pages import check_output
    from oxyloop.studies.harness.report import publish

    out = out or Path(f"oxyloop-study-{name}.html")
    check_output(out, inputs)
    # On tables this small, threads only contend.
    with progress(f"Study {name}", 1) as advance, threadpool_limits(1):
        findings = study(advance)
        advance(1e-6)  # the shares can add up to a hair under 1
    publish(findings, out, json)
