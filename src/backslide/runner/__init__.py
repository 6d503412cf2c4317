"""The only way to generate or score: deduplicates, caches, batches and shows progress."""
