"""Makes a model from its `provider/name`."""

from backslide.core.errors import UsageError, suggest
from backslide.core.model import Model
from backslide.models.function import FunctionModel
from backslide.models.hosted.anthropic import Anthropic
from backslide.models.hosted.google import Google
from backslide.models.hosted.model import HostedModel
from backslide.models.hosted.openai import Ollama, OpenAI
from backslide.models.hosted.vendor import Vendor
from backslide.models.local.model import LocalModel
from backslide.models.settings import ModelSettings

_VENDORS: dict[str, type[Vendor]] = {"openai": OpenAI, "anthropic": Anthropic, "google": Google, "ollama": Ollama}
_OWN_SETTINGS = {
    "hf": {"revision", "adapter", "device", "dtype", "chat"},
    "python": {"version", "price"},
    **{provider: {"key_variable", "price"} for provider in _VENDORS},
}
_SHARED_SETTINGS = {"model", "system", "parameters"}


def make_model(settings: ModelSettings, *, on_workers_gpus: bool = False) -> Model:
    """Checks the name and the settings, and loads no weights."""
    provider, _, name = settings.model.partition("/")
    if provider not in _OWN_SETTINGS or not name:
        raise UsageError(
            f"Unknown model {settings.model!r}. Write provider/name, where the provider is one of "
            f"{', '.join(_OWN_SETTINGS)} (a hub model is hf/OWNER/NAME), or use a short name from the config file."
        )
    allowed = _SHARED_SETTINGS | _OWN_SETTINGS[provider]
    for key in sorted(settings.model_fields_set - allowed):
        raise UsageError(f"The key {key!r} does not apply to {settings.model}. {suggest(key, sorted(allowed))}")
    if provider in _VENDORS:
        return HostedModel(provider, name, settings, _VENDORS[provider])
    if provider == "hf":
        return LocalModel(name, settings, on_workers_gpus=on_workers_gpus)
    return FunctionModel(name, settings)
