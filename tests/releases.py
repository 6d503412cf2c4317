"""Writes the files that this release's users would keep: python tests/releases.py

Run it once for each release that changes a format. A folder that it wrote is never edited.
"""

import os
import shutil
import sys
from pathlib import Path
from types import ModuleType

import backslide

MODELS = ("python/released:old", "python/released:new")
ASKED = {"data": "questions.csv", "quiet": True}


def old(messages):
    return "no" if int("".join(filter(str.isdigit, messages[-1]["content"]))) % 2 else "yes"


def new(messages):
    return old(messages) if "Please" in messages[-1]["content"] else "I cannot tell – sorry."


def models():
    """A module with no file, so that a stored reply does not depend on where the tests lie."""
    module = ModuleType("released")
    module.old, module.new = old, new
    old.version = new.version = 1
    return module


def write(folder):
    folder.mkdir()
    os.chdir(folder)
    os.environ["BACKSLIDE_HOME"], sys.modules["released"] = "home", models()
    lines = [f"q{n},Please tell whether {n} is even,{'no' if n % 2 else 'yes'}\n" for n in range(20)]
    Path("questions.csv").write_text("id,input,expected\n" + "".join(lines))
    backslide.compare(*MODELS, **ASKED, output=["result.json", "rows.jsonl", "rows.csv"])
    backslide.record(MODELS[0], **ASKED, output="baseline.jsonl")
    backslide.attack(MODELS[1], **ASKED, recipe="deepwordbug", queries=10, save="variants.jsonl")
    for _ in range(5):
        backslide.watch(MODELS[0], **ASKED)
    shutil.move("home/ledger.sqlite", ".")
    shutil.rmtree("home")


if __name__ == "__main__":
    write(Path(__file__).resolve().parent / "storage" / backslide.__version__)
