"""Files to items, through one tolerant table reader."""
