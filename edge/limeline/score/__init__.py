"""From crops to scores, in the same way for teaching, stills and the belt."""
