"""Names and functions to the models that take part in a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from backslide.config.options import ModelName
from backslide.core.errors import UsageError, suggest
from backslide.core.model import Candidate
from backslide.core.secrets import redact
from backslide.models.function import FunctionModel, function_name
from backslide.models.prices import FlatPrice
from backslide.models.providers import make_model
from backslide.models.settings import ModelSettings, Rates

# A writer that always took the likeliest word would write the same thing each time it was asked.
_VARIED = {"temperature": 1.0, "top_p": 0.9, "max_tokens": 200}


def make_candidates(
    models: Sequence[ModelName], configured: Mapping[str, ModelSettings], price: Rates = None
) -> list[Candidate]:
    """A model that is named twice takes part twice, the second time as `NAME #2`.

    `price` is for every model whose price is otherwise unknown.
    """
    candidates: list[Candidate] = []
    names = [f"python/{function_name(model)}" if callable(model) else model for model in models]
    for position, (name, model) in enumerate(zip(names, models, strict=True)):
        if not isinstance(name, str):
            raise UsageError(f"{name!r} is not a model. Give each one as 'provider/name' or as a function.")
        if configured and "/" not in name and name not in configured:
            raise UsageError(f"Unknown model {name!r}. {suggest(name, configured)} Or write it as provider/name.")
        settings = configured.get(name) or ModelSettings(model=name)
        made = FunctionModel(function_name(model), settings, model) if callable(model) else make_model(settings)
        earlier = names[:position].count(name)
        shown = redact(name) + (f" #{earlier + 1}" if earlier else "")
        prices = (FlatPrice(*rates) if rates else None for rates in (settings.price, price))
        candidates.append(Candidate(shown, made, settings.system, *prices))
    return candidates


def make_writer(
    model: ModelName,
    configured: Mapping[str, ModelSettings],
    price: Rates,
    *,
    temperature: float | None = None,
    adapter: Path | None = None,
) -> Candidate:
    """A model that samples its replies, unless its own parameters say otherwise. The keywords replace its settings."""
    settings = (configured.get(model) or ModelSettings(model=model)) if isinstance(model, str) else None
    if settings and "/" in settings.model and not settings.model.startswith("python/"):
        # Some hosted models take only one of temperature and top_p, and reason at length before they write.
        defaults = _VARIED if settings.model.startswith("hf/") else {"temperature": _VARIED["temperature"]}
        parameters = defaults | settings.parameters | ({} if temperature is None else {"temperature": temperature})
        changes = {"parameters": parameters, **({"adapter": str(adapter)} if adapter else {})}
        configured = {str(model): settings.model_copy(update=changes)}
    return make_candidates([model], configured, price)[0]
