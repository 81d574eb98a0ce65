"""A simulated belt that knows the truth about each fruit on it."""
