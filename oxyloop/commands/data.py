"""`oxyloop data`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from oxyloop.terminal import progress

app = typer.Typer(add_completion=False)
BIDMC_URL = "https://physionet.org/files/bidmc/1.0.0/"
CREDIT = (
    "BIDMC PPG and Respiration Dataset v1.0.0: Pimentel et al., IEEE TBME 64(8), 2017; "
    "PhysioNet, doi:10.13026/C2208R. Licence: ODC-By 1.0."
)
COPIES = ("_Signals.csv", ".mat")  # of the waveforms that the WFDB files hold


class DataSet(StrEnum):
    BIDMC = "bidmc"


@app.command()
def data(
    name: Annotated[DataSet, typer.Argument(help="The data set.")],
    out: Annotated[Path, typer.Option(help="The folder to put it in.")] = Path("data/bidmc"),
    url: Annotated[str, typer.Option(help="A mirror, in place of PhysioNet.")] = BIDMC_URL,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the CSV and MATLAB copies of the waveforms.")
    ] = False,
) -> None:
    """Download a public data set and check it. Run it again to go on after a break."""
    from oxyloop.download import fetch, list_files  # --help needs no extra

    files = {
        file: sha256 for file, sha256 in list_files(url).items() if everything or not file.endswith(COPIES)
    }
    with progress(f"Downloading {name}", len(files)) as advance:
        for file, sha256 in files.items():
            fetch(url, file, sha256, out)
            advance(1)
    print(
        f"{len(files)} files in {out} match their checksums.", CREDIT, f"Next: oxyloop replay {out}", sep="\n"
    )
