"""ParlAI's text format, in which Bot-Adversarial Dialogue comes."""

import re

from backslide.core.errors import UsageError
from backslide.data.table import Table


def is_parlai(text: str) -> bool:
    return bool(re.match(r"\s*(?:\w+:[^\t\n]*\t)*text:[^\t\n]*\t(?:[^\n]*\t)?labels:", text[:100_000]))


def read_parlai(text: str, source: str) -> Table:
    """A line's label is that of its last turn, which becomes the `reply`."""
    records = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        fields = dict(field.partition(":")[::2] for field in line.strip().split("\t"))
        if not {"text", "labels"} <= fields.keys():
            raise UsageError(f"{source}, line {number} lacks a text: or a labels: field. Mend the line, or delete it.")
        *context, reply = fields["text"].replace("__PIPE__", "|").replace("\\t", "\t").split("\\n")
        records.append((number, {"context": context, "reply": reply, "label": fields["labels"]}))
    return Table.of_records(source, records, "line")
