"""Beat-interval variability as a warning of decline. It raises no live alarm."""
