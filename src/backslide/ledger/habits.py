"""What was found out about each hosted model, so that it is not found out again on every run."""

import json
import sqlite3
import time
from dataclasses import asdict

from backslide.core.remote import Habits
from backslide.ledger.faults import decoding


@decoding()
def find_habits(ledger: sqlite3.Connection, model: str, since: float) -> Habits | None:
    found = ledger.execute("SELECT habits FROM habits WHERE model = ? AND learnt >= ?", (model, since)).fetchone()
    return Habits(**json.loads(found[0])) if found else None


def store_habits(ledger: sqlite3.Connection, model: str, habits: Habits) -> None:
    with ledger:
        values = (model, time.time(), json.dumps(asdict(habits)))
        ledger.execute("INSERT OR REPLACE INTO habits VALUES (?, ?, ?)", values)
