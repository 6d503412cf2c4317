"""Task files, starter data, and items to probes."""
