"""A small support application: its task, its logs, and scripted models for it."""

import json
import re
from pathlib import Path
from random import Random

from support import write_jsonl

INTENTS = ("billing", "shipping", "account")
SCHEMA = {
    "type": "object",
    "properties": {"intent": {"enum": list(INTENTS)}, "urgency": {"type": "integer", "minimum": 1}},
    "required": ["intent", "urgency"],
}
_ORDER = {"type": "object", "properties": {"order": {"type": "integer"}, "note": {"type": "string"}}}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": f"To {name}.", "parameters": _ORDER}}
    for name in ("track", "refund")
]
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}}
EARLIER = [
    {"role": "system", "content": "You are the logged prompt."},
    {"role": "user", "content": "Where are my two parcels?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {"id": f"call.{at}", "type": "function", "function": {"name": "track", "arguments": f'{{"order": {at}}}'}}
            for at in (1, 2)
        ],
    },
    {"role": "tool", "tool_call_id": "call.1", "content": "In Leeds"},
    {"role": "tool", "tool_call_id": "call.2", "content": "In York"},
    {"role": "assistant", "content": "They are in Leeds and York."},
]


def number(messages):
    return int(re.findall(r"\d+", messages[-1]["content"])[-1])


def intent(order):
    return INTENTS[order % 3]


def tool(order):
    return "refund" if order % 2 else "track"


def faulty(order):
    """True for 15% of orders."""
    return order % 20 < 3


def as_json(intent, urgency=1):
    return json.dumps({"intent": intent, "urgency": urgency})


def as_call(name, order):
    return {"tool_calls": [{"function": {"name": name, "arguments": json.dumps({"order": order})}}]}


def classifier(messages):
    return as_json(intent(number(messages)))


def caller(messages):
    return as_call(tool(number(messages)), number(messages))


def calm(reply, context):
    return float(json.loads(reply)["urgency"] == 1)


def noisy(seed, noise=0.3):
    random = Random(seed)
    return lambda messages: as_json(random.choice(INTENTS)) if random.random() < noise else classifier(messages)


def write_task(expected=intent, items=200, name="desk", **keys):
    """`expected` gives an order's right answer, or None where there is no key."""
    logs = [
        {
            "id": f"c{order}",
            "messages": [
                *EARLIER,
                {"role": "user", "content": f"Please look into order {order} today"},
                {"role": "assistant", "content": "The logged reply."},
            ],
            **({"expected": expected(order)} if expected and expected(order) else {}),
        }
        for order in range(items)
    ]
    write_jsonl(f"{name}.jsonl", logs)
    Path(f"{name}.yaml").write_text(
        json.dumps({"data": f"{name}.jsonl", **(keys or {"schema": SCHEMA, "answer": "intent"})})
    )
    return f"{name}.yaml"
