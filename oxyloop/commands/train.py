"""`oxyloop train`"""

from pathlib import Path
from typing import Annotated

import typer

from controller.files import write_atomically
from models.manifest import CARD_FILE, MANIFEST_FILE, MODEL_FILE
from oxyloop.terminal import print_json, print_table, progress
from safety.errors import InputError
from sim.recordings.recording import Choices, DateOrder

app = typer.Typer(add_completion=False)
MOST_PATIENTS = 10_000


@app.command()
def run(
    recordings: Annotated[
        list[Path] | None, typer.Argument(help="Your own files or folders. Each file counts as one person.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(help="A folder with bidmc/, nights/ or induced-hypoxaemia/."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the model and its card.")] = Path("oxyloop-model"),
    patients: Annotated[
        int, typer.Option(min=0, max=MOST_PATIENTS, help="Virtual patients, an hour each.")
    ] = 1200,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 2027,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes. Default: one a core.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a model in that folder.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print the manifest.")] = False,
    spo2_column: Annotated[str | None, typer.Option(help="In your files, if it is ambiguous.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="In your files, if it is ambiguous.")] = None,
) -> None:
    """Train the SpO2 forecaster on recordings and virtual patients, and score it on people it never saw."""
    # Late, so that --help works without the lab extra.
    from models.training import FOLDS, train
    from oxyloop.training.card import HEADER, model_card, score_rows
    from oxyloop.training.sources import SHARES, SUBSETS, plan, taught
    from sim.trials.workers import run_tasks

    if (out / MODEL_FILE).exists() and not replace:
        raise InputError(f"{out} holds a model, which journals may need. Give another --out, or --replace")
    with progress("Reading", None):
        tasks = plan(data, recordings or [], Choices(spo2_column, date_order=date_order), patients, seed)
    out.mkdir(parents=True, exist_ok=True)
    with progress("Computing features", sum(task.seconds for task in tasks)) as advance:
        runs = list(run_tasks(tasks, advance, jobs))
    with progress("Fitting", FOLDS) as advance:
        model, manifest = train(runs, SHARES, taught, SUBSETS, seed, advance)
    files = {
        MODEL_FILE: model,
        MANIFEST_FILE: f"{manifest.model_dump_json(indent=1)}\n".encode(),
        CARD_FILE: model_card(manifest).encode(),
    }
    for name, content in files.items():
        write_atomically(out / name, content, mode=0o644)
    if json:
        print_json(manifest)
    else:
        print_table(HEADER, score_rows(manifest))
        print(f"Wrote the model and its card to {out}")
