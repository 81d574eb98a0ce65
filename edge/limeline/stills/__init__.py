"""Grading still images."""
