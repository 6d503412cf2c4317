"""The commands. Each imports its study only when it runs, which keeps `--help` quick."""

from typing import TYPE_CHECKING, Any

import click

import backslide
from backslide.cli import options
from backslide.cli.streams import tolerating_closed_pipe
from backslide.core.version import VERSION

if TYPE_CHECKING:
    from backslide.core.result import Result


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(VERSION, prog_name="backslide")
def commands() -> None:
    """Is a new language-model version safe to switch to?

    \b
    Exit codes: 0 pass, 1 regressed, 2 bad usage or input, 3 inconclusive,
    4 could not finish (the same command resumes).
    """


@commands.command()
@click.argument("old")
@click.argument("new")
@click.argument("newer", nargs=-1)
@options.questions
@options.extract
@options.verdict
@options.switch("--no-cache", "Ask again instead of reusing earlier runs' replies.")
@options.output
@options.config
@options.quiet
def compare(old: str, new: str, newer: tuple[str, ...], **flags: Any) -> int:
    """Ask model versions the same clean and attacked questions.

    Each version is compared with the one before, and the last with the first. A model is hf/OWNER/NAME, hf/./FOLDER,
    python/package.module:function, or a short name from the config file.

    \b
    Example:
      backslide compare hf/google/flan-t5-small hf/google/flan-t5-base --shots 0 --limit 50
    """
    return _shown(backslide.compare(old, new, *newer, **flags)).exit_code


@commands.command()
@click.argument("file")
@click.argument("other", metavar="[FILE]", required=False)
@click.option("--old", metavar="NAME", help="The old model, in a file that holds several.")
@click.option("--new", metavar="NAME", help="The new model.")
@options.column
@options.extract
@options.verdict
@options.output
@options.config
def diff(file: str, other: str | None, **flags: Any) -> int:
    """Give the verdict from results that you already have.

    Takes the old model's file and the new one's, or one file with a model column. Reads tables of scores or replies,
    and the logs of lm-evaluation-harness, Inspect, promptfoo and backslide. Calls no model.

    \b
    Examples:
      backslide diff old.eval new.eval -o report.html
      backslide diff results.xlsx --old v1 --new v2 --column reply=answer --column expected=gold
    """
    return _shown(backslide.diff(file, other, **flags)).exit_code


@commands.command()
@click.argument("path", default="backslide.yaml")
def init(path: str) -> None:
    """Write a commented config file to start from."""
    click.echo(f"Wrote {backslide.init(path)}. Name your models in it, then run: backslide compare current candidate")


@commands.command()
def runs() -> None:
    """List the runs in the ledger, newest first."""
    from backslide.reports.history import show_runs

    show_runs(backslide.runs())


@commands.command()
@click.argument("run", default="last")
@options.output
def report(run: str, output: tuple[str, ...]) -> None:
    """Show a stored run again, or write it to files.

    RUN is an id from 'backslide runs', the start or end of one, or 'last' (the default).
    """
    _shown(backslide.report(run, output=output))


def _shown(result: "Result") -> "Result":
    with tolerating_closed_pipe():
        backslide.show(result)
    return result
