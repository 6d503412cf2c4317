"""Is a new language-model version safe to switch to?

The public interface is `__all__`. Its names are imported on first use, so that importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from backslide.core.version import VERSION

if TYPE_CHECKING:
    from backslide.attacks.recipe import Recipe
    from backslide.config.definitions import Agent, Debate
    from backslide.core.errors import BackslideError, UsageError
    from backslide.core.result import Result, Verdict
    from backslide.core.rows import Row
    from backslide.reports.files import save
    from backslide.reports.terminal import show
    from backslide.studies.attack import attack
    from backslide.studies.audit import audit
    from backslide.studies.compare import compare
    from backslide.studies.debate import debate
    from backslide.studies.diff import diff
    from backslide.studies.history import report, runs
    from backslide.studies.init import init
    from backslide.studies.invent import invent
    from backslide.studies.judge import judge
    from backslide.studies.record import record
    from backslide.studies.watch import watch

__all__ = [
    "Agent",
    "BackslideError",
    "Debate",
    "Recipe",
    "Result",
    "Row",
    "UsageError",
    "Verdict",
    "attack",
    "audit",
    "compare",
    "debate",
    "diff",
    "init",
    "invent",
    "judge",
    "record",
    "report",
    "runs",
    "save",
    "show",
    "watch",
]
__version__ = VERSION

_HOMES = {
    "Agent": "config.definitions",
    "BackslideError": "core.errors",
    "Debate": "config.definitions",
    "Recipe": "attacks.recipe",
    "Result": "core.result",
    "Row": "core.rows",
    "UsageError": "core.errors",
    "Verdict": "core.result",
    "attack": "studies.attack",
    "audit": "studies.audit",
    "compare": "studies.compare",
    "debate": "studies.debate",
    "diff": "studies.diff",
    "init": "studies.init",
    "invent": "studies.invent",
    "judge": "studies.judge",
    "record": "studies.record",
    "report": "studies.history",
    "runs": "studies.history",
    "save": "reports.files",
    "show": "reports.terminal",
    "watch": "studies.watch",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'backslide' has no attribute {name!r}")
        return getattr(import_module(f"backslide.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
