"""Models behind an API, on the vendors' own SDKs."""
