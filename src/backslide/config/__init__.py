"""Names, flags and YAML to objects."""
