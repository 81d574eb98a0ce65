"""Following each object, and the belt that carries it."""
