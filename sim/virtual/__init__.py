"""Virtual patients: physiology, daily life, and the devices on their finger and in their nose."""
