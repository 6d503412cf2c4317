"""The tools and the response format that a request offers, in OpenAI's terms."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

FORM_KEYS = ("tools", "tool_choice", "response_format")
ONLY_JSON = "Reply with one JSON object and nothing else."
_CHOICES = ("auto", "none", "required")
_NO_ARGUMENTS = {"type": "object", "properties": {}}


@dataclass(frozen=True)
class Form:
    """Held as JSON text, so that requests can be hashed. The order of keys is kept, since a model sees it."""

    text: str

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self | None:
        """Raises a `ValueError` that says what to change."""
        fields = {key: given[key] for key in FORM_KEYS if given.get(key)}
        if "tools" in fields:
            if not isinstance(fields["tools"], list):
                raise ValueError("'tools' is not a list. List them as OpenAI's API takes them")
            fields["tools"] = list(map(_tool, fields["tools"]))
        if "tool_choice" in fields:
            names = [tool["function"]["name"] for tool in fields.get("tools", ())]
            fields["tool_choice"] = _choice(fields["tool_choice"], names)
        if "response_format" in fields:
            _check_format(fields["response_format"])
        try:
            return cls(json.dumps(fields, ensure_ascii=False, allow_nan=False)) if fields else None
        except (TypeError, ValueError) as error:
            raise ValueError(f"a value is not JSON ({error}). Put it in quotes") from error

    @property
    def fields(self) -> dict[str, Any]:
        """A fresh copy, which a user's function or an SDK is free to change."""
        return dict(json.loads(self.text))

    @cached_property
    def tools(self) -> dict[str, dict[str, Any]]:
        """Each tool's `name`, `parameters` and any `description`, by its name."""
        functions = (tool["function"] for tool in self.fields.get("tools", ()))
        return {own["name"]: {**own, "parameters": own.get("parameters") or _NO_ARGUMENTS} for own in functions}

    @cached_property
    def choice(self) -> tuple[str, str | None]:
        """`auto`, `none` or `required`, and the one tool that must be called, if there is one."""
        choice = self.fields.get("tool_choice", "auto")
        return (choice, None) if isinstance(choice, str) else ("required", choice["function"]["name"])

    @cached_property
    def wants_json(self) -> bool:
        return bool(self.fields.get("response_format", {}).get("type", "text") != "text")

    @cached_property
    def schema(self) -> dict[str, Any] | None:
        schema: dict[str, Any] | None = self.fields.get("response_format", {}).get("json_schema", {}).get("schema")
        return schema


def _tool(given: Any) -> dict[str, Any]:
    function = given.get("function", given) if isinstance(given, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("name"), str) and function["name"]):
        raise ValueError("a tool has no name. Write each as {type: function, function: {name, parameters}}")
    function = {"parameters" if key == "input_schema" else key: own for key, own in function.items() if key != "type"}
    if not isinstance(function.get("parameters") or {}, dict):
        raise ValueError(f"the parameters of the tool {function['name']!r} are not an object. Give a JSON Schema")
    return {"type": "function", "function": function}


def _choice(given: Any, names: list[str]) -> Any:
    function = given.get("function", given) if isinstance(given, dict) else None
    name = function.get("name") if isinstance(function, dict) else given
    if not names or name not in (*_CHOICES, *names):
        remedy = f"Choose from: {', '.join((*_CHOICES, *names))}" if names else "Give 'tools' too, or leave it out"
        raise ValueError(f"'tool_choice' is {name!r}. {remedy}")
    return given if given in _CHOICES else {"type": "function", "function": {"name": name}}


def _check_format(given: Any) -> None:
    kind = given.get("type") if isinstance(given, dict) else None
    described = given.get("json_schema", {}) if kind else None
    if kind not in ("text", "json_object", "json_schema") or not (
        isinstance(described, dict) and isinstance(described.get("schema"), dict) == (kind == "json_schema")
    ):
        raise ValueError(
            "'response_format' is not one that OpenAI's API takes. Write {type: json_object}, "
            "or {type: json_schema, json_schema: {name, schema}}"
        )
