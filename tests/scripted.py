"""Functions that stand as models, for the questions of `support.write_parity`."""

import os
import re
import signal
from pathlib import Path


def number(messages):
    return int(re.findall(r"\d+", messages[-1]["content"])[-1])


def sturdy(messages):
    return "No." if number(messages) % 2 else "Yes."


def wrong(messages):
    return "Yes." if number(messages) % 2 else "No."


def brittle(messages):
    """Right unless the question was edited."""
    clean = re.search(r"Please tell whether number \d+ is even(\nAnswer:)?\Z", messages[-1]["content"])
    return sturdy(messages) if clean else wrong(messages)


def always_yes(messages):
    return "yes"


def broken(messages):
    raise ConnectionError("no route")


def logged(messages):
    """Notes each call, and kills its process at the call that `DIE_AT` numbers."""
    log = Path("calls.log")
    with log.open("a") as file:
        file.write(f"{number(messages)}\n")
    if str(len(log.read_text().split())) == os.environ.get("DIE_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    return brittle(messages)


def echo(messages, suffix=""):
    return messages[-1]["content"] + suffix
