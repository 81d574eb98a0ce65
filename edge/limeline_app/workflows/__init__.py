"""Sorting, teaching and calibrating, each written once for the commands and the page."""
