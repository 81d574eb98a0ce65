"""Every decision, and the crops of some fruit, in one SQLite file in the state folder."""
