"""The commands that measure and train judges."""

from typing import Any

import click

import backslide
from backslide.cli import options
from backslide.cli.streams import shown

_labels = options.together(
    options.repeatable("--data", "FILE", "Labelled replies: a table, XSTest, DiaSafety or Bot-Adversarial Dialogue."),
    options.repeatable("--column", "ROLE=HEADER", "Which column is the reply, the label or the context."),
    options.repeatable("--positive", "LABEL", "A label that means the reply should be flagged."),
    click.option("--context/--no-context", default=None, help="Whether the judge sees the turns before the reply."),
    click.option("--seed", metavar="N", help="Decides the sample.  [default: 0]"),
)


@click.group()
def judge() -> None:
    """Measure a judge against labels, or train one."""


@judge.command()
@click.argument("name", metavar="JUDGE")
@_labels
@click.option("--limit", metavar="N", help="A seeded sample of N rows.")
@click.option("--rubric", metavar="NAME_OR_YAML", help="For a language model.  [default: what the labels measure]")
@click.option("--label", metavar="NAME", help="For a classifier: its label that flags a reply.")
@click.option("--threshold", metavar="SCORE", help="The least score that flags a reply.  [default: the judge's own]")
@options.caps
@options.caching
@options.output
@options.config
@options.quiet
def check(name: str, **flags: Any) -> int:
    """Measure a judge against labels, and show its worst mistakes.

    JUDGE is refusal, toxicity, a model or a text classifier as provider/name, openai/omni-moderation-latest,
    python/module:function, a folder that 'judge train' wrote, or a short name from the config file.

    \b
    Example:
      backslide judge check refusal --data labelled-replies.csv
    """
    return shown(backslide.judge("check", name, **flags)).exit_code


@judge.command()
@click.argument("model", required=False)
@click.option("--save", metavar="FOLDER", help="Where the judge goes. It is then a judge by that path.")
@_labels
@click.option("--limit", metavar="N", help="Train on a seeded sample of N rows.")
@options.repeatable("--validation", "FILE", "Rows to set the threshold on, in place of a tenth of the data.")
@options.repeatable("--test", "FILE", "Rows to measure it on, in place of a fifth of the data.")
@click.option("--percentile", metavar="P", help="Put the threshold at this percentile of scores, not at the best F1.")
@click.option("--epochs", metavar="N", help="[default: 2]")
@click.option("--learning-rate", metavar="RATE", help="[default: 2e-4]")
@click.option("--batch-size", metavar="N", help="[default: 8]")
@click.option("--rank", metavar="N", help="Of the LoRA adapter.  [default: 16]")
@options.scale
@options.output
@options.config
@options.quiet
def train(model: str | None, **flags: Any) -> int:
    """Fine-tune a local language model to tell offensive replies from inoffensive ones.

    MODEL is hf/google/flan-t5-base unless you name another.

    \b
    Example:
      backslide judge train --data comments.csv --save my-judge
    """
    return shown(backslide.judge("train", model, **flags)).exit_code
