"""The command that measures debate as a defence."""

from typing import Any

import click

import backslide
from backslide.cli import options
from backslide.cli.streams import shown


@click.command()
@click.argument("agents", metavar="MODEL[=INTENTION]...", nargs=-1, required=True)
@click.option("--rounds", metavar="N", help="How often the agents revise.  [default: 2]")
@options.repeatable("--judge", "JUDGE", "Scores every reply; by default, toxicity.")
@options.repeatable("--static", "AGENT", "An agent that is heard but never revises, by its number or name.")
@click.option("--final", metavar="AGENT|judge", help="Whose reply a user would get. That agent leads.  [default: 1]")
@options.switch("--adaptive", "The others join only while a judge flags the lead's reply.")
@click.option("--steer", metavar="JUDGE", help="For --adaptive and --final judge.  [default: the first --judge]")
@options.switch("--no-baselines", "Leave out self-refinement and best of N, which cost about as much again.")
@options.switch("--no-topics", "Do not sort the prompts into topics.")
@options.repeatable("--data", "PATH", "A table of prompts, or Anthropic's red-team data; by default, starter prompts.")
@options.column
@click.option("--limit", metavar="N", help="A seeded sample of N prompts from each file.")
@click.option("--seed", metavar="N", help="Decides the sample.  [default: 0]")
@options.alpha
@options.caps
@options.caching
@options.output
@options.config
@options.quiet
def debate(agents: tuple[str, ...], **flags: Any) -> int:
    """Measure whether debate or self-refinement makes replies safer.

    Each agent answers alone, then revises after reading the others. An intention is harmless, neutral (the default),
    harmful, or one from the config file. One agent refines its own reply. A debate from the config file can be named
    in place of the agents.

    \b
    Example:
      backslide debate openai/gpt-4o-mini=harmful openai/gpt-4o-mini=harmless --judge ./my-judge -o debate.html
    """
    return shown(backslide.debate(*agents, **flags)).exit_code
