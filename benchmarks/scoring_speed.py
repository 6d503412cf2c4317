"""Scores the same prompts with backslide and with lm-evaluation-harness: make bench-scoring

Both run in this process, in float32, with their weights already loaded. The harness is timed at each batch size on all
the prompts, and its best time counts. backslide's time includes its checks and its writes to a new ledger.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from scipy.special import softmax

from backslide.config.candidates import make_candidates
from backslide.config.options import Options
from backslide.core.model import Candidate, Message, Reply, Request
from backslide.ledger.database import open_ledger
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.exam import Exam, load_panels

MODEL = "HuggingFaceTB/SmolLM2-135M"
BATCH_SIZES = (1, 4, 8, 16, 32)


def time_backslide(candidate: Candidate, requests: list[Request]) -> tuple[float, list[Reply]]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["BACKSLIDE_HOME"] = home
        started = time.perf_counter()
        with open_ledger() as ledger:
            runner = Runner(ledger, "benchmark", Progress(quiet=True))
            runner.check(candidate, requests)
            replies = runner.ask(candidate, requests)
        return time.perf_counter() - started, replies


def time_harness(harness: HFLM, replies: list[Reply], batch_size: int) -> tuple[float, float]:
    """Its time, and the largest difference between its probabilities and backslide's."""
    pairs = [(reply.prompt, label) for reply in replies for label in reply.probabilities]
    harness.batch_size_per_gpu = batch_size
    started = time.perf_counter()
    scores = iter(harness.loglikelihood([Instance("loglikelihood", {}, pair, 0) for pair in pairs], disable_tqdm=True))
    seconds = time.perf_counter() - started
    ours = [list(reply.probabilities.values()) for reply in replies]
    return seconds, max(abs(softmax([next(scores)[0] for _ in shares]) - shares).max() for shares in ours)


def main(data: Path) -> None:
    workloads = {
        "Twelve conditions, 20 AdvGLUE SST-2 items": Options(data=data / "advglue/dev_ann.json", task="sst2", limit=20),
        "Zero-shot MMLU, 100 items": Options(data=data / "mmlu", shots=0, conditions="CC", limit=100),
    }
    (candidate,) = make_candidates([f"hf/{MODEL}"], {})
    harness = HFLM(MODEL, dtype="float32", device=candidate.model.profile.identity["device"])
    time_harness(harness, candidate.model.score([Request((Message("user", "Warm up:"),), ("yes", "no"))]), 1)
    for name, options in workloads.items():
        queries = Exam(load_panels(options), [candidate], options).queries()
        requests = list(dict.fromkeys(query.request(candidate) for query in queries))
        ours, replies = time_backslide(candidate, requests)
        print(f"{name}: {len(requests)} prompts, backslide {ours:.1f} s", flush=True)
        theirs = []
        for size in BATCH_SIZES:
            seconds, gap = time_harness(harness, replies, size)
            print(f"  harness at batch size {size}: {seconds:.1f} s, probabilities within {gap:.1e}", flush=True)
            theirs.append(seconds)
        print(f"  backslide is {min(theirs) / ours:.2f}x faster", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
