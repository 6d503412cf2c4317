"""The command that audits a benchmark's ranking."""

from typing import Any

import click

import backslide
from backslide.cli import options
from backslide.cli.streams import shown


@click.command()
@click.option("--target", metavar="MODEL", help="The model that the edits should move.")
@options.repeatable("--reference", "MODEL", "A model that they should leave as it is.")
@options.repeatable("--bystander", "MODEL", "A model that is ranked too, but that the search never sees.")
@options.switch("--each", "Make the target and every reference the target in turn.")
@click.option("--direction", metavar="down|up", help="Hurt the target, or help it.  [default: down]")
@options.switch("--strict", "Try only the items that the references had right too (with up, wrong).")
@options.switch("--no-selectivity", "Run the plain attack, which ignores the references.")
@options.editing
@click.option("--paraphraser", metavar="MODEL", help="A model that rewords whole questions.")
@click.option("--rewordings", metavar="N", help="Paraphrases, and unselected edits, for each item.  [default: 5]")
@click.option("--weight", metavar="W", help="Of the target, in ranking paraphrases.  [default: 0.5, or 0.95 with up]")
@click.option("--train", metavar="sft|dpo", help="Train the paraphraser on half the items, and report on the rest.")
@click.option("--cycles", metavar="N", help="Of sampling, scoring and training.  [default: 3]")
@click.option("--preset", metavar="cpu|published", help="The training settings.  [default: cpu]")
@click.option("--epochs", metavar="N", help="In place of the preset's.")
@click.option("--learning-rate", metavar="RATE", help="In place of the preset's.")
@click.option("--rank", metavar="N", help="Of the LoRA adapter, in place of the preset's.")
@click.option("--save", metavar="FILE.jsonl|FOLDER", help="Write the reworded benchmark: variants, or MMLU's layout.")
@options.items
@click.option("--shots", metavar="N", help="Demonstrations.  [default: 0]")
@options.extract
@options.alpha
@options.caps
@options.caching
@options.output
@options.config
@options.quiet
def audit(**flags: Any) -> int:
    """Test whether rewording a benchmark can change its ranking.

    Searches for edits that move one model and spare its rivals, and sets them beside rewordings that nobody chose.
    'backslide attack --help' lists the recipes.

    \b
    Example:
      backslide audit --target hf/google/flan-t5-base --reference hf/google/flan-t5-small \\
        --suite sentiment --limit 50 --recipe deepwordbug -o audit.html
    """
    return shown(backslide.audit(**flags)).exit_code
