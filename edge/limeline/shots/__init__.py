"""Arming, placing and expiry: all that the actuator and the PLC bridges must agree on about a reject."""
