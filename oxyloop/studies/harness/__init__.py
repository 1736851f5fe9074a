"""What the studies share: splits by person, scores with intervals, explanations and the report."""
