"""The config's [journal] section."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class JournalSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    path: Path = Path("/var/lib/oxyloop/journal.db")
    retention_days: int = Field(default=180, ge=1, le=3650, strict=True)
    """Days of recorded time, not of the calendar, so that a wrong clock can erase nothing."""
