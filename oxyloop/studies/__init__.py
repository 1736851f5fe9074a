"""Five published studies, redone soundly. The service imports none of this."""
