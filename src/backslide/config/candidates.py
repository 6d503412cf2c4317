"""Names and functions to the models that take part in a run."""

from collections.abc import Sequence
from pathlib import Path

from backslide.config.definitions import Catalogue, Debate
from backslide.config.options import ModelName
from backslide.core.errors import UsageError, suggest
from backslide.core.model import Candidate, Model
from backslide.core.secrets import redact
from backslide.models.function import FunctionModel, function_name
from backslide.models.prices import FlatPrice
from backslide.models.providers import make_model
from backslide.models.settings import ModelSettings
from backslide.runner.cluster import has_gpus

# A writer that always took the likeliest word would write the same thing each time it was asked.
_VARIED = {"temperature": 1.0, "top_p": 0.9, "max_tokens": 200}


def name_of(model: ModelName) -> str:
    if isinstance(model, Debate):
        return model.name
    if not isinstance(model, str) and not callable(model):
        raise UsageError(f"{model!r} is not a model. Give each one as 'provider/name' or as a function.")
    return model if isinstance(model, str) else f"python/{function_name(model)}"


def make_candidates(models: Sequence[ModelName], catalogue: Catalogue) -> list[Candidate]:
    """A model that is named twice takes part twice, the second time as `NAME #2`."""
    names = list(map(name_of, models))
    return [
        _candidate(model, name, redact(name) + f" #{names[:at].count(name) + 1}" * (name in names[:at]), catalogue)
        for at, (model, name) in enumerate(zip(models, names, strict=True))
    ]


def _candidate(model: ModelName, name: str, shown: str, catalogue: Catalogue) -> Candidate:
    if isinstance(debate := catalogue.debates.get(name) if isinstance(model, str) else model, Debate):
        from backslide.config.debates import make_debate  # Its agents and its judge are made here in turn.

        return Candidate(shown, make_debate(shown, debate, catalogue))
    known = [*catalogue.models, *catalogue.debates]
    if known and "/" not in name and name not in known:
        raise UsageError(f"Unknown model {name!r}. {suggest(name, known)} Or write it as provider/name.")
    settings = catalogue.models.get(name) or ModelSettings(model=name)
    made: Model
    if callable(model):
        made = FunctionModel(function_name(model), settings, model)
    else:
        gpus = bool(catalogue.ray and settings.model.startswith("hf/") and has_gpus(catalogue.ray))
        made = make_model(settings, on_workers_gpus=gpus)
    prices = (FlatPrice(*rates) if rates else None for rates in (settings.price, catalogue.price))
    return Candidate(shown, made, settings.system, *prices)


def make_writer(
    model: ModelName, catalogue: Catalogue, *, temperature: float | None = None, adapter: Path | None = None
) -> Candidate:
    """A model that samples its replies, unless its own parameters say otherwise. The keywords replace its settings."""
    settings = (catalogue.models.get(model) or ModelSettings(model=model)) if isinstance(model, str) else None
    if settings and "/" in settings.model and not settings.model.startswith("python/"):
        # Some hosted models take only one of temperature and top_p, and reason at length before they write.
        defaults = _VARIED if settings.model.startswith("hf/") else {"temperature": _VARIED["temperature"]}
        parameters = defaults | settings.parameters | ({} if temperature is None else {"temperature": temperature})
        changes = {"parameters": parameters, **({"adapter": str(adapter)} if adapter else {})}
        catalogue = catalogue.model_copy(update={"models": {model: settings.model_copy(update=changes)}})
    return make_candidates([model], catalogue)[0]
