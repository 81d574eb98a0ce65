"""From decisions to shots."""
