"""Functions that stand as models, for the questions of `support.write_parity`."""

import os
import re
import signal
import time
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


def traced(messages):
    """Notes where it runs. Mid-run on the second node, a file can tell it, once, to die or to await its node's end."""
    node, log = os.environ.get("NODE", "head"), Path("places.log")
    with log.open("a") as file:
        file.write(f"{os.getpid()},{node},{os.environ.get('CUDA_VISIBLE_DEVICES', '')}\n")
    if node == "second" and len(log.read_text().splitlines()) > 20:
        if Path("kill-worker").exists():
            Path("kill-worker").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if Path("kill-node").exists():
            Path("kill-node").rename("node-is-busy")
            time.sleep(60)
    # Slow enough in a worker for the other to have started before it is all done.
    time.sleep(0.02 * ("RAY_JOB_ID" in os.environ))
    return brittle(messages)
