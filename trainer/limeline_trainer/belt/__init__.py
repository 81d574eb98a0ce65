"""From frames of a belt to its belt model: a teacher outlines a few objects, and a tiny student learns them."""
