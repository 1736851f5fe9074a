from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from controller.journal.reader import open_journal
from oxyloop.export import WRITERS
from oxyloop.html.pages import PRIVATE, check_output, duration
from oxyloop.period import From, To, choose
from oxyloop.terminal import progress

app = typer.Typer(add_completion=False)


@app.command()
def export(
    journal: Annotated[Path, typer.Argument(help="The service's journal.")],
    out: Annotated[Path, typer.Option(help="A .csv or an .edf file.")],
    start: From = None,
    end: To = None,
) -> None:
    """Write a journal as CSV or EDF+."""
    check_output(out, [journal], tuple(WRITERS))
    # Only a whole export takes the name, and it is as private as the journal.
    with open_journal(journal) as opened, TemporaryDirectory(dir=out.parent, prefix=".export-") as folder:
        spans, draft = choose(opened, start, end), Path(folder, out.name)
        recorded_s = sum(span.length_s for span in spans)
        draft.touch(mode=PRIVATE)
        with progress("Exporting", recorded_s) as advance:
            WRITERS[out.suffix.lower()](opened, spans, draft, advance)
        draft.replace(out)
    print(f"Wrote {duration(recorded_s)} to {out}")
