"""Bytes to readings, and flow to bytes."""
