"""Sets the valve at a start or a stop, without numpy and without the loop."""

from pathlib import Path

from drivers import alicat, proportional
from drivers.settings import AlicatSettings, ValveSettings


def park(settings: ValveSettings, flow_lpm: float, state_dir: Path | None = None) -> bool:
    """Whether the valve confirmed the flow. Raises PortTaken if another process is driving it."""
    if isinstance(settings, AlicatSettings):
        return alicat.park(settings, flow_lpm, state_dir)
    return proportional.park(settings, flow_lpm)
