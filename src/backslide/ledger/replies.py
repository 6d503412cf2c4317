"""The cache of replies."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from backslide.core.model import Reply, Status
from backslide.ledger.faults import decoding

_KEYS_PER_QUERY = 500


@decoding()
def find_replies(ledger: sqlite3.Connection, keys: Iterable[str], since: float = 0) -> dict[str, Reply]:
    return {
        key: Reply.from_dict(json.loads(stored), created)
        for key, created, stored in _select(ledger, "key, created, reply", keys, since)
    }


def stored_keys(ledger: sqlite3.Connection, keys: Iterable[str], since: float = 0) -> list[str]:
    return [key for (key,) in _select(ledger, "key", keys, since)]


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


def _select(ledger: sqlite3.Connection, columns: str, keys: Iterable[str], since: float) -> Iterator[Any]:
    """In the keys' order, each page of the index is read once."""
    ordered, fresh = sorted(set(keys)), f"AND created >= {since!r}" if since else ""
    for start in range(0, len(ordered), _KEYS_PER_QUERY):
        chunk = ordered[start : start + _KEYS_PER_QUERY]
        yield from ledger.execute(
            f"SELECT {columns} FROM replies WHERE key IN ({','.join('?' * len(chunk))}) {fresh}", chunk
        )
