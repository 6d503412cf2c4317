"""The cache of replies."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence

from backslide.core.model import Reply, Status

_KEYS_PER_QUERY = 500


def find_replies(ledger: sqlite3.Connection, keys: Sequence[str], since: float = 0) -> dict[str, Reply]:
    found = {}
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        chunk = keys[start : start + _KEYS_PER_QUERY]
        query = f"SELECT key, created, reply FROM replies WHERE created >= ? AND key IN ({','.join('?' * len(chunk))})"
        for key, created, stored in ledger.execute(query, (since, *chunk)):
            found[key] = Reply.from_dict(json.loads(stored), created)
    return found


def store_replies(ledger: sqlite3.Connection, replies: Mapping[str, Reply], run: str | None) -> None:
    """Errors are left out, so that they are asked again. With `run`, the replies go when that run finishes."""
    now = time.time()
    records = [
        (key, run, now, json.dumps(reply.to_dict()))
        for key, reply in replies.items()
        if reply.status is not Status.ERROR
    ]
    with ledger:
        ledger.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", records)
