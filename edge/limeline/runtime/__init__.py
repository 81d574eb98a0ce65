"""The loop round the pipeline, and what runs beside it."""
