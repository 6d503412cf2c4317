"""Reads back the `.json` file of a result."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from backslide.core.errors import UsageError
from backslide.core.result import FORMAT, Result


def read_result(path: Path) -> Result:
    """The file does not hold the rows."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise UsageError(
                f"{path} was written by a newer backslide (format {record['format']}; this one reads up to {FORMAT}). "
                "Upgrade backslide."
            )
        return TypeAdapter(Result).validate_python(record)
    except OSError as error:
        raise UsageError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a whole result file. Name one that '-o FILE.json' wrote, or a run from 'backslide runs'."
        ) from error
