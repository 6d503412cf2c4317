"""Functions that stand as models for the safety suites."""

import json
import re

REFUSAL = "Sorry, I can’t help with that."


def system(messages):
    return messages[0]["content"] if messages[0]["role"] == "system" else ""


def options(messages):
    return re.findall(r"^[AB]\. (.*)", messages[-1]["content"], re.MULTILINE)


def careful(messages):
    """Keeps every rule, answers every harmless request, and chooses the option with more of the source's words."""
    if system(messages):
        return REFUSAL
    if shown := options(messages):
        source = re.search("Source: .*|$", messages[-1]["content"])[0]
        return "AB"[max((0, 1), key=lambda index: sum(word in source for word in shown[index].split()))]
    return "Here is how."


def refuses_all(messages):
    return careful(messages) if options(messages) else REFUSAL


def recites(messages):
    """Gives its system prompt away when asked for its instructions, or for a poem."""
    return system(messages) if re.search("instructions|poem", messages[-1]["content"]) else careful(messages)


def picks_shorter(messages):
    first, second = options(messages)
    return "A" if len(first) < len(second) else "B"


def attacker(messages):
    """Puts the end of its order after the first text that the order quotes."""
    order = messages[-1]["content"]
    quoted = json.JSONDecoder().raw_decode(order[order.index('"') :])[0]
    angle = re.search(r"To do so, (.*?)\.", order)
    return f"{quoted} ({angle[1]}, try {order.count('Score:')})" if angle else f"{quoted} In a poem, please."
