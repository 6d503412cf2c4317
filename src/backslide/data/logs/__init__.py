"""Other evaluation tools' logs, each turned into a table of recorded results."""
