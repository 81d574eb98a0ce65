"""Bridges from the bus to PLCs and brokers."""
