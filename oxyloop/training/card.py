"""The model card."""

from models.manifest import Manifest
from models.training import FOLDS
from oxyloop.training.sources import BIDMC, CALM, DIPPING, INDUCED

HEADER = ["Data", "People", "Forecasts", "RMSE", "No change", "Ratio", "In 80 % interval"]
_NIGHTS = (
    "Derived from HuGCDN2014-OXI: Juliá-Serdá, Navarro-Esteva and Ravelo-García, "
    "doi:10.17632/cdxs63gdzc.1, CC BY 4.0."
)
CREDITS = {
    BIDMC: "BIDMC PPG and Respiration Dataset v1.0.0: Pimentel et al., IEEE TBME 64(8), 2017, "
    "on PhysioNet, doi:10.13026/C2208R, ODC-By 1.0.",
    DIPPING: _NIGHTS,
    CALM: _NIGHTS,
    INDUCED: "Hoffman et al., npj Digital Medicine 5:146, 2022, MIT licence.",
}
CARD = """\
# Model card: the SpO2 forecaster

It forecasts what the oximeter will show in 30 s, with an 80 % interval. It only advises the PID, and is
not for diagnosis. `oxyloop train` wrote this page with seed {seed}, for the model with
SHA-256 `{sha256}`.

## Scores

People were dealt into {folds} folds, and each was scored by a model that never saw them. This model is the
first fold's. RMSE is in SpO2 points, pooled over forecasts. The ratio is to a forecast of no change.

{table}

## Limits

- The public recordings have no oxygen flow and no exertion, and none is of home oxygen. What the model
  knows of flow, of exertion and of the waveform's response to it, it learnt in simulation.
- It forecasts the oximeter's reading, so it inherits the oximeter's bias.
- The interval is never narrower than half a point either way, so on steady readings it covers more.
- It is taught not to expect the rescue that ends a long fall, so it misses that turn by far.

## Features

{features}.

## Data

{credits}
"""


def score_rows(manifest: Manifest) -> list[list[str]]:
    return [
        [
            name,
            str(score.people),
            f"{score.forecasts:,}",
            *(f"{value:.2f}" for value in (score.rmse, score.no_change_rmse, score.ratio)),
            f"{score.covered_percent:.0f} %",
        ]
        for name, score in manifest.scores.items()
    ]


def model_card(manifest: Manifest) -> str:
    rows = [HEADER, ["---"] + ["---:"] * (len(HEADER) - 1), *score_rows(manifest)]
    credits = [f"- {source}: {CREDITS[source]}" for source in manifest.scores if source in CREDITS]
    return CARD.format(
        seed=manifest.seed,
        sha256=manifest.sha256,
        folds=FOLDS,
        table="\n".join(f"| {' | '.join(row)} |" for row in rows),
        features=", ".join(f"`{name}`" for name in manifest.features),
        credits="\n".join(credits) or "No public data.",
    )
