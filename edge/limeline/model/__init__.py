"""The model folder: where teaching, calibration and sorting meet."""
