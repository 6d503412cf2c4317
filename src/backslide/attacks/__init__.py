"""Edits that make a text harder while keeping its meaning."""
