"""The state folder: the line's settings, and requests to a running line."""
