"""Frozen records, protocols and errors that every other layer shares."""
