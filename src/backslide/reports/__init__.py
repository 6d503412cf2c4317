"""A result to each kind of output."""
