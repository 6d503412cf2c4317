"""The orders in which edits are tried. Each runs until its `Hunt` raises `Over`, or it has nothing left to try."""
