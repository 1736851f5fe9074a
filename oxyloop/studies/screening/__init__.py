"""Airway obstruction from what is known before spirometry."""
