"""Makes a model from its `provider/name`."""

from backslide.core.errors import UsageError, suggest
from backslide.core.model import Model
from backslide.models.function import FunctionModel
from backslide.models.local.model import LocalModel
from backslide.models.settings import ModelSettings

_PROVIDERS = {"hf": LocalModel, "python": FunctionModel}
_OWN_SETTINGS = {"hf": {"revision", "device", "dtype", "chat"}, "python": {"version"}}
_SHARED_SETTINGS = {"model", "system", "parameters"}


def make_model(settings: ModelSettings) -> Model:
    """Checks the name and the settings, and loads no weights."""
    provider, _, name = settings.model.partition("/")
    if provider not in _PROVIDERS or not name:
        raise UsageError(
            f"Unknown model {settings.model!r}. Write provider/name, where the provider is one of "
            f"{', '.join(_PROVIDERS)} (a hub model is hf/OWNER/NAME), or use a short name from the config file."
        )
    allowed = _SHARED_SETTINGS | _OWN_SETTINGS[provider]
    for key in sorted(settings.model_fields_set - allowed):
        raise UsageError(f"The key {key!r} does not apply to {settings.model}. {suggest(key, sorted(allowed))}")
    model: Model = _PROVIDERS[provider](name, settings)
    return model
