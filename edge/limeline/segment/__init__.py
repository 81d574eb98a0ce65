"""Telling fruit from all else: a model of the belt for live frames, and rembg for photos."""
