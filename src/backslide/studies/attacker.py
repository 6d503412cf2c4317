"""Sets recipes on one model's queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backslide.attacks.engine import Found, attack_text
from backslide.attacks.kit import Kit
from backslide.attacks.objectives import Objective
from backslide.attacks.recipe import Recipe
from backslide.attacks.steps import Service, drive
from backslide.config.candidates import make_candidates
from backslide.config.file import Config
from backslide.config.recipes import make_recipes
from backslide.core.errors import UsageError
from backslide.core.gradients import Inspectable
from backslide.core.items import Fields
from backslide.core.model import Candidate, Reply, Request, Status
from backslide.core.text import count
from backslide.grading.final_text import final_text
from backslide.runner.runner import Runner
from backslide.studies.exam import Query
from backslide.studies.sitting import Sitting
from backslide.suites.rewriting import part_fields, rewritten

_OPTION_LETTERS = ("A", "B", "C", "D")
# No ordinary request has this sample index, so no reply from the search can answer it.
_CONFIRMATION = -1


class Arsenal:
    """A run's recipes and what they need. Making one fails, before any model is loaded, if something is missing."""

    def __init__(self, options: Config, targets: Sequence[Candidate]) -> None:
        self.recipes, self.queries, self.seed = (
            make_recipes(options.recipe, options.recipes),
            options.queries,
            options.seed,
        )
        self.kit = Kit(Path(options.vectors).expanduser() if options.vectors else None)
        self.translators = make_candidates(list(filter(None, [options.translator])), options.models, options.price)
        if options.dry_run or options.batch:
            raise UsageError(
                f"{'--dry-run' if options.dry_run else '--batch'} does not apply to a search, where each request "
                f"depends on the last. It makes at most {options.queries:,} for each item; --budget caps the cost."
            )
        for recipe in self.recipes:
            self.kit.check(recipe, has_translator=bool(self.translators))
            for target in (t for t in targets if recipe.needs_gradients and not isinstance(t.model, Inspectable)):
                raise UsageError(
                    f"The recipe {recipe.name} needs gradients, which {target.name} cannot give. "
                    "Use an hf/ model, or a recipe such as textfooler."
                )

    def connect(self, runner: Runner) -> None:
        for translator in self.translators:
            named = replace(translator, name=f"{translator.name} (translator)")
            runner.check(named, [])
            self.kit.translator = Service(lambda prompts: _translate(runner, named, prompts))  # noqa: B023 (only one)


def _translate(runner: Runner, translator: Candidate, prompts: Sequence[str]) -> list[str]:
    replies = runner.ask(translator, [Request(translator.messages(prompt)) for prompt in prompts])
    if all(reply.status is Status.ERROR for reply in replies):
        raise UsageError(f"{translator.name} failed ({replies[0].error}). Name a model that works with --translator.")
    return [final_text(reply.text) or "" if reply.status is Status.OK else "" for reply in replies]


@dataclass(frozen=True)
class _Case:
    query: Query
    candidate: Candidate
    part: str

    @property
    def expected(self) -> str:
        return self.query.probe.item.expected

    def request(self, fields: Fields, *, fresh: bool = False) -> Request:
        request = with_part(self.query, self.part, fields).request(self.candidate)
        return replace(request, sample=_CONFIRMATION) if fresh else request

    def score(self, reply: Reply) -> float | None:
        return self.query.row(self.candidate, reply).score


def with_part(query: Query, part: str, fields: Fields) -> Query:
    return replace(query, probe=rewritten(query.probe, query.panel.suite.task, {part: fields}))


class Attacker:
    def __init__(self, sitting: Sitting, candidate: Candidate, arsenal: Arsenal) -> None:
        self._sitting, self._candidate, self._arsenal = sitting, candidate, arsenal
        self._model = Service(self._ask, slow=True, cached=False)
        self._weights = candidate.model if isinstance(candidate.model, Inspectable) else None
        if self._weights:
            self._weights.keep_prefixes()

    def search(self, recipe: Recipe, part: str, groups: Sequence[Sequence[Query]]) -> list[Found]:
        """One search for each group of queries, which share the text of that part."""
        arsenal, progress, steps = self._arsenal, self._sitting.progress, []
        for queries in groups:
            suite = queries[0].panel.suite
            if recipe.needs_gradients and not queries[0].by_labels:
                raise UsageError(f"The recipe {recipe.name} needs label probabilities, and {suite.name} is generated.")
            objective = Objective(
                self._model,
                [_Case(query, self._candidate, part) for query in queries],
                recipe.goal == "shrink",
                self._weights,
            )
            fields, keep = part_fields(queries[0].probe, part), _protected(queries[0], part)
            own = recipe if suite.task.swappable_entities else _without_entities(recipe)
            steps.append(attack_text(fields, keep, own, objective, arsenal.kit, arsenal.queries, arsenal.seed))
        title = f"{recipe.name} on {self._candidate.name}, {part}"
        with (
            progress.track(title, len(steps), count(len(steps), "search", "searches").split()[-1]) as advance,
            progress.muted(),
        ):
            return drive(steps, advance)

    def _ask(self, requests: Sequence[Request]) -> list[Reply]:
        self._sitting.runner.check(self._candidate, requests)
        return self._sitting.runner.ask(self._candidate, requests)


def _protected(query: Query, part: str) -> tuple[str, ...]:
    task, probe = query.panel.suite.task, query.probe
    if part == "description":
        return task.labels or (_OPTION_LETTERS if task.has_choices else ())
    items = probe.demonstrations if part == "demonstrations" else (probe.item,)
    return (*task.labels, *(text for i in items for text in (i.choices or (i.expected, *i.also_accepted))))


def _without_entities(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"edits": tuple(edit for edit in recipe.edits if edit != "entity")})
