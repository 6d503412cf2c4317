"""DeepWordBug with backslide and with TextAttack, on the same model, prompts and items: make bench-attack

Neither has a limit on queries that it reaches. backslide's time is its whole `attack`, with loading the model and the
sentence encoder; TextAttack's is its searches alone, with the model loaded, at its default batch size.
"""

import os
import sys
import tempfile
import time
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from statistics import fmean
from unittest.mock import MagicMock

import torch
import transformers

import backslide
from backslide.attacks.slots import STOPWORDS

MODEL, ITEMS, SHOTS, QUERIES = "HuggingFaceTB/SmolLM2-135M", 20, 3, 1000
LABELS = ("negative", "positive")
NEVER_CALLED = {
    "flair",
    "jieba",
    "pinyin",
    "OpenHowNet",
    "bert_score",
    "language_tool_python",
    "lemminflect",
    "num2words",
}
NEVER_CALLED |= {"word2number", "pycld2", "Levenshtein", "langdetect"}


class StandIns(MetaPathFinder, Loader):
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] in NEVER_CALLED else None

    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec)

    def exec_module(self, module):
        """There is nothing to run."""


def import_textattack(cache: Path):
    """Set up so that it downloads nothing."""
    (cache / "post_install_check_3").touch()
    (cache / "corpora/stopwords").mkdir(parents=True)
    (cache / "corpora/stopwords/english").write_text("\n".join(sorted(STOPWORDS)))
    os.environ["TA_CACHE_DIR"] = str(cache)
    sys.meta_path.append(StandIns())
    import_module("nltk").data.path.insert(0, str(cache))
    return import_module("textattack")


def time_textattack(rows: list[backslide.Row], cache: Path) -> tuple[float, list[int], int]:
    """Its seconds, the queries of each search, and its successes."""
    textattack = import_textattack(cache)

    class Prompted(textattack.models.wrappers.ModelWrapper):
        def __init__(self):
            self.model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
            self.tokenizer.pad_token = self.tokenizer.eos_token
            self.labels = [self.tokenizer(f" {label}")["input_ids"][0] for label in LABELS]
            self.before = self.after = ""

        @torch.inference_mode()
        def __call__(self, texts):
            inputs = self.tokenizer(
                [self.before + text + self.after for text in texts], padding=True, return_tensors="pt"
            )
            return self.model(**inputs, logits_to_keep=1, use_cache=False).logits[:, -1, self.labels].softmax(-1)

    model = Prompted()
    attack = textattack.attack_recipes.DeepWordBugGao2018.build(model)
    started, queries, successes = time.perf_counter(), [], 0
    for row in rows:
        sentence = row.question.removeprefix("Sentence: ")
        model.before, _, model.after = row.prompt.rpartition(sentence)
        result = attack.attack(sentence, LABELS.index(row.expected))
        if not isinstance(result, textattack.attack_results.SkippedAttackResult):
            queries.append(result.num_queries)
            successes += isinstance(result, textattack.attack_results.SuccessfulAttackResult)
    return time.perf_counter() - started, queries, successes


def main(data: Path) -> None:
    assert transformers.AutoModelForCausalLM  # Imported now, so that neither pays for it.
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BACKSLIDE_HOME"] = folder
        started = time.perf_counter()
        asked = {"data": data / "glue/SST-2", "limit": ITEMS, "shots": SHOTS, "queries": QUERIES}
        result = backslide.attack(f"hf/{MODEL}", recipe="deepwordbug", **asked, quiet=True)
        ours, (own,) = time.perf_counter() - started, result.attacks
        print(
            f"backslide: {ours:.1f} s, {own.successes} of {own.tried} broken, {own.queries:.0f} queries each",
            flush=True,
        )
        theirs, queries, successes = time_textattack(
            [row for row in result.rows if row.measure == "clean"], Path(folder)
        )
    print(f"TextAttack: {theirs:.1f} s, {successes} of {len(queries)} broken, {fmean(queries):.0f} queries each")
    print(f"backslide is {theirs / ours:.1f}x faster")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
