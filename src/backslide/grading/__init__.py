"""A reply to a score."""
