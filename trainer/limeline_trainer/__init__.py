"""Good fruit in, a model folder out."""
