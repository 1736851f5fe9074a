"""Virtual trials: the same patients and the same days, under each way of dosing."""
