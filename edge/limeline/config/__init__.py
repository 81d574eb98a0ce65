"""The configuration file, with a module for each group of sections."""
