"""Real recordings, and the patient who lives one again."""
