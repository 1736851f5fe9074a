"""The record of every second, kept in SQLite beside the loop."""
