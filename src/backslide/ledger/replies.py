"""The cache of replies."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import fields

from backslide.core.model import Reply, Status

_FIELDS = tuple(entry.name for entry in fields(Reply))
_KEYS_PER_QUERY = 500


def find_replies(ledger: sqlite3.Connection, keys: Sequence[str]) -> dict[str, Reply]:
    found = {}
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        chunk = keys[start : start + _KEYS_PER_QUERY]
        query = f"SELECT key, reply FROM replies WHERE key IN ({','.join('?' * len(chunk))})"
        for key, stored in ledger.execute(query, chunk):
            values = json.loads(stored)
            found[key] = Reply(**{**values, "status": Status(values["status"])})
    return found


def store_replies(ledger: sqlite3.Connection, replies: Mapping[str, Reply], run: str | None) -> None:
    """Errors are left out, so that they are asked again. With `run`, the replies go when that run finishes."""
    now = time.time()
    records = [
        (key, run, now, json.dumps({name: value for name in _FIELDS if (value := getattr(reply, name)) is not None}))
        for key, reply in replies.items()
        if reply.status is not Status.ERROR
    ]
    with ledger:
        ledger.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", records)
