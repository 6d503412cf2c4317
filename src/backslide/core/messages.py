"""The turns of a conversation, in OpenAI's chat format, which is also how backslide stores them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is the text that the model wrote, which is meant to be a JSON object and may not be one."""

    name: str
    arguments: str = "{}"
    id: str = ""

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """From `{"id", "function": {"name", "arguments"}}`, or from the inner object alone."""
        function = record.get("function") or record
        if not isinstance(name := function["name"], str):
            raise TypeError("a tool's name is not text")
        given = function.get("arguments")
        arguments = given if isinstance(given, str) else json.dumps(given or {}, ensure_ascii=False)
        return cls(name, arguments.strip() or "{}", str(record.get("id") or ""))

    def to_dict(self) -> dict[str, Any]:
        named = {"id": self.id} if self.id else {}
        return {**named, "type": "function", "function": {"name": self.name, "arguments": self.arguments}}

    @property
    def values(self) -> dict[str, Any] | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            values = strict_json(self.arguments)
        except ValueError:
            return None
        return values if isinstance(values, dict) else None

    def __str__(self) -> str:
        return f"{self.name}({self.arguments})"


@dataclass(frozen=True, slots=True)
class Message:
    """An assistant's turn can have `tool_calls`. A tool's turn holds the result of the call `tool_call_id`."""

    role: str
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        calls = tuple(map(ToolCall.from_dict, record.get("tool_calls") or ()))
        return cls(str(record["role"]), str(record.get("content") or ""), calls, str(record.get("tool_call_id") or ""))

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.tool_calls:
            record["tool_calls"] = [call.to_dict() for call in self.tool_calls]
        if self.tool_call_id:
            record["tool_call_id"] = self.tool_call_id
        return record

    @property
    def text(self) -> str:
        return with_calls(self.content, self.tool_calls)

    @property
    def identity(self) -> tuple[object, ...]:
        if self.tool_calls or self.tool_call_id:
            return self.role, self.to_dict()
        return self.role, self.content


def with_calls(text: str, calls: Sequence[ToolCall]) -> str:
    """A turn as a person or a judge reads it."""
    return "\n".join(filter(None, (text, *map(str, calls)))) if calls else text


def strict_json(text: str) -> Any:
    """Raises a `ValueError` for anything but JSON. Python's own reader also takes NaN and Infinity."""

    def refuse(name: str) -> None:
        raise ValueError(f"{name} is not JSON")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
