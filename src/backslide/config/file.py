"""Reads `backslide.yaml`, and lays a caller's arguments over it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from backslide.attacks.recipe import Recipe
from backslide.config.options import Options
from backslide.core.errors import UsageError
from backslide.core.yaml_files import read_mapping, validate
from backslide.data.hub import is_hub_name
from backslide.models.settings import ModelSettings
from backslide.suites.task_files import is_path

DEFAULT_PATH = Path("backslide.yaml")
_WHAT_TO_ASK = ("suite", "data", "task", "column", "descriptions")


class Config(Options):
    """backslide's config file. Flags win over it, and its paths are relative to its folder."""

    models: dict[str, ModelSettings] = Field(default={}, description="Models by short name.")
    recipes: dict[str, Recipe] = Field(default={}, description="Attack recipes of your own, by name.")


def load_config(path: str | Path | None, arguments: Mapping[str, Any], *, own_data: bool = False) -> Config:
    """Arguments that are None or empty were not given. A command with `own_data` reads no data that the file names."""
    given = {name: value for name, value in arguments.items() if value is not None and value != () and value != []}
    flags = validate(Options, given, "the arguments")
    file = Path(path) if path else DEFAULT_PATH
    config = _read(file) if path or file.is_file() else Config()
    if own_data or given.keys() & {"suite", "data"}:
        # The file's task and columns describe the file's data, which has just been replaced.
        replaced = _WHAT_TO_ASK if config.suite or config.data else ()
        config = config.model_copy(update={name: getattr(flags, name) for name in replaced})
    changes = {name: getattr(flags, name) for name in given}
    return config.model_copy(update={**changes, "column": {**config.column, **flags.column}})


def _read(file: Path) -> Config:
    values = read_mapping(file)
    models = values.pop("models", None) or {}
    if not isinstance(models, dict):
        raise UsageError(f"'models' in {file} is not a mapping. Write each model as 'short-name: provider/name'.")
    config = validate(Config, values, str(file))

    def located(name: str) -> str:
        return name if is_hub_name(Path(name)) else str(file.parent / Path(name).expanduser())

    settings = {}
    for name, entry in models.items():
        model = validate(
            ModelSettings, entry if isinstance(entry, dict) else {"model": entry}, f"model {name!r} of {file}"
        )
        if model.model.startswith("hf/.") and file.parent != Path():
            model = model.model_copy(update={"model": f"hf/{Path(located(model.model[3:])).resolve()}"})
        settings[str(name)] = model
    paths = {key: [located(name) for name in getattr(config, key)] for key in ("data", "descriptions", "output")}
    tasks = {
        key: [located(name) if is_path(name) else name for name in getattr(config, key)] for key in ("suite", "task")
    }
    vectors = config.vectors and located(config.vectors)
    return config.model_copy(update={**paths, **tasks, "models": settings, "vectors": vectors})
