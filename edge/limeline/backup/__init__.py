"""Saving a line to one file while it sorts, and restoring it on another box."""
