"""Shunt and V/Q mismatch from two blood gases."""
