"""Reads a YAML file, and words what is wrong with it in one line."""

from pathlib import Path
from typing import Any

import yaml

from backslide.core.errors import UsageError
from backslide.core.limits import check_nesting, too_deep, too_large
from backslide.core.text import shorten

_MOST_BYTES = 2**23
_MOST_VALUES = 1_000_000


def read_mapping(path: Path, *, all_text: bool = False) -> dict[str, Any]:
    """With `all_text`, `yes` and `007` stay text instead of becoming a boolean and a number."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise too_large(str(path), f"{_MOST_BYTES // 2**20} MiB")
        content = yaml.load(path.read_bytes(), yaml.BaseLoader if all_text else yaml.SafeLoader)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except RecursionError as error:
        raise too_deep(str(path)) from error
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or shorten(str(error), 80)
        raise UsageError(
            f"{path}{place} is not valid YAML: {problem}. Check the indentation, and quote text that holds ':' or '{{'."
        ) from error
    check_nesting(content, str(path), _MOST_VALUES)
    if content is not None and not isinstance(content, dict):
        raise UsageError(f"{path} holds {shorten(repr(content))}. Write it as 'key: value' lines.")
    return content or {}
