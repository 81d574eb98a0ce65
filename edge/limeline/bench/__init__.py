"""How fast this box is."""
