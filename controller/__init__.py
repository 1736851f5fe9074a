"""The pure control step, and the real-time service around it."""
