from pathlib import Path
from typing import Annotated

import typer

from controller.files import write_atomically
from controller.journal.reader import open_journal
from oxyloop.html.pages import PRIVATE, check_output
from oxyloop.period import From, To, choose
from oxyloop.report.page import render_report
from oxyloop.report.summary import summarise
from oxyloop.terminal import print_json, progress

app = typer.Typer(add_completion=False)


@app.command()
def report(
    journal: Annotated[Path, typer.Argument(help="The service's journal.")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("oxyloop-report.html"),
    start: From = None,
    end: To = None,
    name: Annotated[str, typer.Option(help="The patient, for the heading. A journal holds no name.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Also print the summary's figures.")] = False,
) -> None:
    """Write a clinician's report from a journal."""
    check_output(out, [journal])
    with open_journal(journal) as opened:
        spans = choose(opened, start, end)
        with progress("Reading", sum(span.length_s for span in spans)) as advance:
            summary = summarise(opened, spans, advance)
    write_atomically(out, render_report(summary, name, journal.name).encode(errors="replace"), PRIVATE)
    if as_json:
        print_json(summary.figures())
    else:
        print(f"Wrote {out}")
