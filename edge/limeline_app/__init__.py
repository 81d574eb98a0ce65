"""The commands and the operator's page."""
