"""The clinician's report."""
