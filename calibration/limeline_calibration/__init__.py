"""A model and fruit in, thresholds out."""
