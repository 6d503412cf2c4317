"""Judges give a reply a score from 0 to 1, for something that no answer key can settle."""
