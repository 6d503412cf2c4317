"""Rows to numbers, and numbers to verdicts."""
