"""Rows that ask the same question become one item."""

from collections.abc import Iterable
from dataclasses import replace

from backslide.core.errors import UsageError
from backslide.core.items import Item
from backslide.core.result import Notice
from backslide.core.text import count, fold, shorten
from backslide.data.table import Table


def merge_items(rows: Iterable[Item], table: Table) -> tuple[list[Item], list[Notice]]:
    """Whatever their order, with all their variants and any one's key."""
    groups: dict[str, list[Item]] = {}
    keys: dict[str, str] = {}
    for row, item in enumerate(rows):
        if keys.setdefault(item.id, item.key) != item.key:
            raise UsageError(
                f"{table.place(row)} repeats the id {item.id!r} with other text. "
                "Give each question its own id, or choose another column with --column id=HEADER."
            )
        groups.setdefault(item.key, []).append(item)
    agreed, disputed = [], []
    for group in groups.values():
        if len(group) == 1 and len(group[0].variants) < 2:
            agreed += group
            continue
        keyed = [item for item in group if item.expected] or group
        if len({fold(item.expected) for item in keyed}) > 1:
            disputed.append(group[0])
            continue
        first = min(keyed, key=lambda item: (item.id, *item.fields.values(), item.expected))
        variants = {(*v.fields.values(), v.method, v.surrogate): v for item in group for v in item.variants}
        agreed.append(replace(first, variants=tuple(variants[key] for key in sorted(variants))))
    if not disputed:
        return agreed, []
    example = shorten(" ".join(disputed[0].fields.values()))
    problem = f"{table.source} gives different answers for the same text in {count(len(disputed), 'item')}"
    if not agreed:
        raise UsageError(f"{problem}, such as {example!r}. Check the 'input' and 'expected' columns.")
    return agreed, [Notice("conflicting-labels", f"{problem}, which are left out. One is {example!r}.")]
