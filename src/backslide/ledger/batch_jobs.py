"""The batches that are with a vendor, so that a restart collects them instead of paying again."""

import json
import sqlite3
from dataclasses import dataclass

from backslide.ledger.faults import decoding


@dataclass
class Job:
    """`id` is None until the vendor confirms it. `waiting` has the output cap of each uncollected request, by key."""

    tag: str
    model: str
    created: float
    id: str | None
    waiting: dict[str, int]


@decoding()
def open_jobs(ledger: sqlite3.Connection, model: str, since: float) -> list[Job]:
    query = "SELECT tag, created, id, waiting FROM batches WHERE model = ? AND created >= ? AND waiting != '{}'"
    found = ledger.execute(query, (model, since))
    return [Job(tag, model, created, batch, json.loads(waiting)) for tag, created, batch, waiting in found]


def known_ids(ledger: sqlite3.Connection) -> set[str]:
    return {batch for (batch,) in ledger.execute("SELECT id FROM batches WHERE id IS NOT NULL")}


def store_job(ledger: sqlite3.Connection, job: Job) -> None:
    with ledger:
        values = (job.tag, job.model, job.created, job.id, json.dumps(job.waiting))
        ledger.execute("INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?)", values)
