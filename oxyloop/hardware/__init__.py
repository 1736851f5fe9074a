"""Setting a unit up: checks, the commissioning run and calibration."""
