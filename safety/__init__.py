"""What keeps the patient safe whatever the rest does. No I/O, no clock, no numpy, no model."""
