"""Everything measured is a row."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from backslide.core.model import Message, Status


@dataclass(frozen=True, slots=True)
class Edit:
    """What an attack did to one part of the query."""

    part: str
    original: str
    attacked: str


@dataclass(frozen=True, slots=True)
class Row:
    """One model's reply to one query, with a score from 0 to 1, or None when the reply is missing.

    Two models' rows pair when `suite`, `item`, `condition`, `shots` and `variant` are equal.
    """

    model: str
    suite: str
    item: str
    condition: str = ""
    messages: tuple[Message, ...] = ()
    expected: str | None = None
    reply: str | None = None
    answer: str | None = None
    status: Status = Status.OK
    score: float | None = None
    measure: str = "accuracy"
    shots: int = 0
    variant: str = ""
    repeat: int = 0
    question: str | None = None
    edits: tuple[Edit, ...] = ()
    tags: Mapping[str, str] | None = None
    prompt: str | None = None
    probabilities: Mapping[str, float] | None = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The row as it is written to a `.jsonl` file."""
        record = {name: getattr(self, name) for name in ROW_FIELDS}
        record["messages"] = [message.to_dict() for message in self.messages]
        record["edits"] = [{"part": e.part, "original": e.original, "attacked": e.attacked} for e in self.edits]
        record["tags"] = dict(self.tags or {})
        return record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        values = {name: record[name] for name in ROW_FIELDS if name in record}
        values["messages"] = tuple(Message(**message) for message in record.get("messages", ()))
        values["edits"] = tuple(Edit(**edit) for edit in record.get("edits", ()))
        values["status"] = Status(record.get("status", Status.OK))
        values["tags"] = record.get("tags") or None
        return cls(**values)


ROW_FIELDS = tuple(entry.name for entry in fields(Row))
