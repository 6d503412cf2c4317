"""Flags that several commands share. Their values are checked in one place for flags, Python and the config file."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def repeatable(name: str, metavar: str, help_text: str) -> Decorator:
    return click.option(name, metavar=metavar, multiple=True, help=f"{help_text} Repeatable.")


def switch(name: str, help_text: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=help_text)


column = repeatable("--column", "ROLE=HEADER", "Which column plays a role, as in input=question.")
output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    multiple=True,
    help="Write a report (.html, .md, JUnit .xml), the result (.json) or rows (.jsonl, .csv). Repeatable.",
)
extract = click.option(
    "--extract",
    metavar="PATTERN",
    help="Find each reply's answer with a regular expression or a python/module:function.",
)
config = click.option("--config", metavar="FILE", help="Options and models.  [default: backslide.yaml]")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")

items = together(
    repeatable(
        "--suite",
        "NAME_OR_YAML",
        "sentiment, entailment, multiple-choice, hallucination, jailbreak, over-refusal, or a task file.",
    ),
    repeatable("--data", "PATH", "Your own table, saved variants, or GLUE, AdvGLUE, MMLU, HaluEval or XSTest data."),
    repeatable("--task", "NAME", "Which task of a file that holds several, or which task a table is."),
    column,
    click.option("--limit", metavar="N", help="A seeded sample of N items from each suite."),
    click.option("--seed", metavar="N", help="Decides the sample, demonstrations and edits.  [default: 0]"),
    click.option("--scoring", metavar="auto|labels|generate", help="Label probabilities or text.  [default: auto]"),
)

questions = together(
    items,
    click.option("--shots", metavar="N,N", help="Demonstrations.  [default: 0,3 for a task, 0 for a bare table]"),
    click.option("--conditions", metavar="CC,CA", help="Which parts are clean or attacked.  [default: all that apply]"),
    repeatable("--descriptions", "FILE", "Attacked task descriptions: PromptBench's, or saved by attack."),
    click.option("--pick", metavar="worst|all", help="Which of those to keep for each attack.  [default: worst]"),
    click.option("--repeat", metavar="N", help="Ask each query N times.  [default: 1]"),
)

show_replies = switch("--show-replies", "Show the text of replies to jailbreaks, which reports otherwise hide.")
judge = click.option(
    "--judge",
    metavar="JUDGE",
    help="In safety suites, the judge of refusals. In a run without them, it grades free text.",
)

editing = together(
    repeatable("--recipe", "NAME", "An attack: built in, from the config file, or python/module:name."),
    click.option("--queries", metavar="N", help="The most queries that one search may make.  [default: 100]"),
    click.option("--translator", metavar="MODEL", help="The model for the translation recipe."),
    click.option("--vectors", metavar="FILE", help="Counter-fitted word vectors, in place of WordNet's neighbours."),
)
searching = together(
    editing,
    click.option("--attacker", metavar="MODEL", help="The model that writes the prompts of pair, tap and gptfuzz."),
)

caching = together(
    switch("--no-cache", "Ask again instead of reusing earlier runs' replies."),
    click.option("--max-age", metavar="TIME", help="How long a hosted model's replies are reused.  [default: 24h]"),
)

scale = together(
    click.option("--workers", metavar="N", help="Run local models and functions in N Ray workers."),
    click.option("--ray", metavar="ADDRESS", help="Run them on this Ray cluster, by default one for each GPU or node."),
)

caps = together(
    click.option("--budget", metavar="USD", help="The most to spend on this run."),
    click.option("--max-requests", metavar="N", help="The most requests to make for this run, retries included."),
    click.option("--price", metavar="IN,OUT", help="US dollars for a million tokens, where the price is unknown."),
    click.option("--concurrency", metavar="N", help="Requests in flight to a hosted model.  [default: 8]"),
    click.option("--rpm", metavar="N", help="The most requests a minute."),
    click.option("--retries", metavar="N", help="How often a failed request is tried again.  [default: 8]"),
    click.option("--timeout", metavar="SECONDS", help="How long to wait for a hosted model or Ray.  [default: 180]"),
    scale,
)

spending = together(
    switch("--dry-run", "Estimate requests, tokens and cost, and call nothing."),
    switch("--batch", "Use OpenAI's and Anthropic's batch APIs: half the price, within a day."),
    caps,
)

alpha = click.option("--alpha", metavar="RATE", help="How often a verdict may be wrong.  [default: 0.05]")
inconclusive = click.option(
    "--inconclusive", metavar="fail|pass", help="With pass, inconclusive exits with 0.  [default: fail]"
)
verdict = together(
    repeatable("--tolerance", "[SUITE=]POINTS", "The drop that counts as a regression: 5, unless you say."),
    alpha,
    click.option(
        "--gate", metavar="pooled|each", help="Whether the average or each suite must pass.  [default: pooled]"
    ),
    inconclusive,
)
