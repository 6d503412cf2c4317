"""A back end for each provider."""
