from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from controller.config import DEFAULT_CONFIG, load_config
from drivers.settings import Max30102Settings, ProportionalSettings, SerialOximeterSettings
from oxyloop.hardware import operator
from oxyloop.hardware.calibrate import calibrate_oximeter, calibrate_valve, require_storable
from safety.errors import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, help="Calibrate a MAX30102 oximeter or a proportional valve."
)
ConfigOption = Annotated[Path, typer.Option(metavar="FILE", help="The service's config.")]


@app.command()
def valve(
    config: ConfigOption = DEFAULT_CONFIG,
    no_patient: Annotated[bool, typer.Option("--no-patient", help="Say so now, and not be asked.")] = False,
) -> None:
    """Sweep a proportional valve from shut to open and back. No patient may be connected."""
    settings = load_config(config)
    if not isinstance(device := settings.valve, ProportionalSettings):
        raise InputError(f'only driver = "mcp4725" needs calibrating, and this valve is "{device.driver}"')
    require_storable(device.calibration)
    operator.require_stopped(settings)
    operator.require_no_patient(no_patient)
    curve = calibrate_valve(settings, device)
    print(f"The valve gives up to {curve.top_lpm:.1f} L/min. Its curve is in {device.calibration}.")
    print(f"It is set to {settings.prescription.prescribed_flow:g} L/min, now and at power-up.")


@app.command()
def oximeter(
    port: Annotated[str, typer.Option("--reference-port", metavar="PORT", help="The reference's port.")],
    driver: Annotated[
        str, typer.Option("--reference-driver", metavar="NAME", help="nonin, contec5, contec9 or berrymed.")
    ] = "nonin",
    data_format: Annotated[int | None, typer.Option("--reference-format", help="A Nonin's: 2 or 7.")] = None,
    minutes: Annotated[int, typer.Option(min=1, max=240, help="Give up after this long.")] = 45,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Fit a MAX30102 to a reference oximeter, over the prescription's band and 3 points below it."""
    settings = load_config(config)
    if not isinstance(device := settings.oximeter, Max30102Settings):
        raise InputError(f'only driver = "max30102" needs calibrating, and this one is "{device.driver}"')
    try:
        reference = SerialOximeterSettings.model_validate(
            {"driver": driver, "port": port, "format": data_format}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--reference-{(*first['loc'], 'format')[0]}: {first['msg']}") from error
    require_storable(device.calibration)
    operator.require_stopped(settings)
    operator.say("Put both probes on one hand. Only a clinician may let a person's SpO2 fall under the band.")
    curve = calibrate_oximeter(settings, device, reference, minutes * 60)
    levels = f"{curve.lowest_percent}-{curve.highest_percent} %"
    print(f"Calibrated over {levels}, to {curve.rms_error_points:.1f} points RMS.")
    print(f"Its curve is in {device.calibration}.")
    if curve.swap_leds:
        print("This is a clone with its LEDs exchanged. The calibration allows for that.")
