"""The SQLite store of replies and runs."""
