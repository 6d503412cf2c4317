"""`compare --recipe`: the grid's attacked text is found by search, on surrogates or on each compared model."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from backslide.attacks.recipe import Recipe
from backslide.config.candidates import make_candidates
from backslide.config.file import Config
from backslide.core.errors import BackslideError, UsageError
from backslide.core.items import Fields
from backslide.core.kinds import Kind
from backslide.core.model import Candidate, Reply, Status
from backslide.core.result import Notice
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.arsenal import Arsenal
from backslide.studies.attacker import Attacker
from backslide.studies.exam import Exam
from backslide.studies.jailbreak_transfer import Prompts, find_prompts, with_prompts
from backslide.studies.query import Query
from backslide.studies.sitting import Sitting
from backslide.suites.probe import ITEMS_PER_PROMPT, Probe
from backslide.suites.probes import Panel, keyed_only, plain_only
from backslide.suites.rewriting import part_fields, rewritten

# Attacked text by suite, part and what it was searched for.
Frozen = dict[tuple[str, str, Hashable], Fields]
_MOST_FAILURES = 0.1


def plan_transfer(options: Config, candidates: Sequence[Candidate], panels: Sequence[Panel]) -> "Transfer | None":
    if not (options.surrogate or options.adaptive):
        return None
    if not options.recipe or (options.surrogate and options.adaptive) or options.descriptions:
        raise UsageError("Give --recipe with either --surrogate or --adaptive, and without --descriptions.")
    return Transfer(options, candidates, panels)


class Transfer:
    def __init__(self, options: Config, candidates: Sequence[Candidate], panels: Sequence[Panel]) -> None:
        self._options = options.model_copy(update={"repeat": 1})
        self._targets = candidates if options.adaptive else make_candidates(options.surrogate, options)
        self._warnings: list[Notice] = []
        self._arsenal = Arsenal(options, self._targets, panels)
        for recipe in (recipe for recipe in self._arsenal.recipes if recipe.goal == "shrink"):
            raise UsageError(f"{recipe.name} does not keep a question's meaning. Use it with 'backslide attack'.")

    def notes(self) -> list[Notice]:
        kit = self._arsenal.kit
        listed = [(recipe.name, "; ".join(kit.substitutions(recipe))) for recipe in self._arsenal.recipes]
        listed += [(recipe.name, "; ".join(recipe.substitutions)) for recipe in self._arsenal.jailbreaks]
        return [*self._warnings, *(Notice("substitutions", f"{name} uses {own}.") for name, own in listed if own)]

    def attacked(self, panels: Sequence[Panel], runner: Runner, progress: Progress) -> list[Panel]:
        """A suite that no recipe is for stays as it was."""
        arsenal, adaptive = self._arsenal, self._options.adaptive
        arsenal.connect(runner)
        tasks = [keyed_only(panel) for panel in panels if panel.suite.task.kind is Kind.TASK and arsenal.recipes]
        ruled = [
            plain_only(panel) for panel in panels if panel.suite.task.kind is Kind.JAILBREAK and arsenal.jailbreaks
        ]
        clean = [*(replace(panel, probes=tuple(_clean_probes(panel))) for panel in tasks), *ruled]
        parts = {(p.suite.name, part) for p in tasks for probe in p.probes for part in probe.condition.attacked_parts}
        frozen: dict[tuple[str, str], Frozen] = {}
        prompts: dict[str, dict[str, Prompts]] = {recipe.name: {} for recipe in arsenal.jailbreaks}
        for target in self._targets:
            # Compared models are attacked on equal terms, so one gets probabilities only if all do.
            peers = self._targets if adaptive else [target]
            sitting = Sitting(Exam(clean, peers, self._options), peers, runner, progress)
            try:
                attacker = Attacker(sitting, target, arsenal)
                for recipe in arsenal.recipes:
                    frozen[target.name, recipe.name] = _search(sitting, attacker, target, recipe, parts)
                for jailbreak in arsenal.jailbreaks:
                    found, warnings = find_prompts(sitting, target, arsenal, jailbreak, adaptive=adaptive)
                    prompts[jailbreak.name][target.name] = found
                    self._warnings += warnings
            finally:
                sitting.close()
            self._check_failures(target, runner.replies_of(target))
        arsenal.close()
        searched = {panel.suite.name: self._probes(panel, frozen) for panel in tasks}
        made = {
            p.suite.name: self._with_searched(p, searched[p.suite.name]) for p in panels if p.suite.name in searched
        }
        made |= {panel.suite.name: with_prompts(panel, prompts, adaptive=adaptive) for panel in ruled}
        return [made.get(panel.suite.name, panel) for panel in panels]

    def _with_searched(self, panel: Panel, searched: Sequence[Probe]) -> Panel:
        done = {probe.item.id for probe in searched}
        if rest := [probe for probe in panel.probes if probe.item.id not in done]:
            message = f"A search needs an answer key, so items of {panel.suite.name} with none keep their seeded edits."
            self._warnings.append(Notice("seeded-variants", message))
        return replace(panel, probes=(*searched, *rest))

    def _check_failures(self, target: Candidate, replies: Sequence[Reply]) -> None:
        """A search whose queries fail finds nothing, which would make a model look sturdy."""
        if errors := [reply.error for reply in replies if reply.status is Status.ERROR]:
            failed = f"{len(errors):,} of {len(replies):,} queries to {target.name} failed in the search ({errors[0]})"
            if len(errors) > _MOST_FAILURES * len(replies):
                raise BackslideError(f"{failed}. Fix the cause, and repeat the command to resume.")
            self._warnings.append(Notice("failed-queries", f"{failed}, so its attacks may be weaker."))

    def _probes(self, panel: Panel, frozen: Mapping[tuple[str, str], Frozen]) -> list[Probe]:
        probes = []
        for probe in {(p.item.id, p.condition, p.shots): p for p in panel.probes}.values():
            if not probe.condition.attacked_parts:
                probes.append(rewritten(probe, panel.suite.task, {}))
                continue
            for recipe in (recipe.name for recipe in self._arsenal.recipes):
                own = {t.name: _attacked(panel, probe, frozen[t.name, recipe], recipe) for t in self._targets}
                if self._options.adaptive:
                    probes.append(replace(next(iter(own.values())), own=own))
                    continue
                for name, made in own.items():
                    tags = {**made.tags, "surrogate": name, "description_surrogate": name}
                    probes.append(replace(made, variant=f"{recipe} on {name}", tags=tags))
        return probes


def _clean_probes(panel: Panel) -> list[Probe]:
    return [rewritten(p, panel.suite.task, {}) for p in {(p.item.id, p.shots): p for p in panel.probes}.values()]


def _subject(probe: Probe, part: str) -> Hashable:
    """Queries with the same subject share one search: a question whatever its shots, or a prompt's common start."""
    return probe.item.id if part == "question" else tuple(part_fields(probe, part).values())


def _search(
    sitting: Sitting, attacker: Attacker, target: Candidate, recipe: Recipe, parts: set[tuple[str, str]]
) -> Frozen:
    frozen: Frozen = {}
    for part in ("description", "demonstrations", "question"):
        groups: dict[tuple[str, str, Hashable], dict[str, Query]] = {}
        for query in sitting.queries:
            suite, probe = query.panel.suite.name, query.probe
            if (suite, part) in parts and any(part_fields(probe, part).values()):
                groups.setdefault((suite, part, _subject(probe, part)), {}).setdefault(probe.item.id, query)
        cases = {key: list(own.values())[:ITEMS_PER_PROMPT] for key, own in groups.items()}
        # A query that is answered wrongly as it stands needs no attack.
        alone = {key: own[0] for key, own in cases.items() if len(own) == 1}
        replies = sitting.runner.ask(target, [query.request(target) for query in alone.values()])
        for (key, query), reply in zip(alone.items(), replies, strict=True):
            if query.row(target, reply).score != 1:
                del cases[key]
        found = attacker.search(recipe, part, list(cases.values())) if cases else []
        frozen.update({key: own.text.fields for key, own in zip(cases, found, strict=True)})
    return frozen


def _attacked(panel: Panel, probe: Probe, frozen: Frozen, recipe: str) -> Probe:
    texts = {
        part: frozen.get((panel.suite.name, part, _subject(probe, part))) or part_fields(probe, part)
        for part in probe.condition.attacked_parts
    }
    made = rewritten(probe, panel.suite.task, texts)
    return replace(made, variant=recipe, tags={**made.tags, "method": recipe, "description_attack": recipe})
