"""The checks of edge-doctor."""
