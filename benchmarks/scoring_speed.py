"""Scores the same prompts with backslide and with lm-evaluation-harness: make bench-scoring

Both run in this process, in float32, with their weights already loaded. The harness's best batch size is found on a
sample of the prompts. Then the two take turns on all of them, and the median ratio counts. backslide's time includes
its checks and its writes to a new ledger.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from scipy.special import softmax

from backslide.config.candidates import make_candidates
from backslide.config.file import Config
from backslide.core.messages import Message
from backslide.core.model import Candidate, Reply, Request
from backslide.ledger.database import open_ledger
from backslide.ledger.runs import start_run
from backslide.runner.progress import Progress
from backslide.runner.runner import Runner
from backslide.studies.exam import Exam
from backslide.studies.panels import load_panels

MODEL = "HuggingFaceTB/SmolLM2-135M"
BATCH_SIZES = (1, 2, 4, 8, 16)
SAMPLE = 100
ROUNDS = 3


def time_backslide(candidate: Candidate, requests: list[Request]) -> tuple[float, list[Reply]]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["BACKSLIDE_HOME"] = home
        started = time.perf_counter()
        with open_ledger() as ledger, start_run(ledger, "benchmark", "", [candidate.name]) as run:
            runner = Runner(ledger, run, Progress(quiet=True), Config().terms)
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
        "Twelve conditions, 20 AdvGLUE SST-2 items": Config(data=data / "advglue/dev_ann.json", task="sst2", limit=20),
        "Zero-shot MMLU, 100 items": Config(data=data / "mmlu", shots=0, conditions="CC", limit=100),
    }
    (candidate,) = make_candidates([f"hf/{MODEL}"], Config())
    harness = HFLM(MODEL, dtype="float32", device=candidate.model.profile.identity["device"])
    time_harness(harness, candidate.model.score([Request((Message("user", "Warm up:"),), ("yes", "no"))]), 1)
    for name, options in workloads.items():
        queries = Exam(load_panels(options), [candidate], options).queries()
        requests = list(dict.fromkeys(query.request(candidate) for query in queries))
        sample = candidate.model.score(Random(0).sample(requests, SAMPLE))
        tried = {size: round(time_harness(harness, sample, size)[0], 1) for size in BATCH_SIZES}
        best = min(tried, key=tried.get)
        print(f"{name}: {len(requests)} prompts. The harness's seconds on {SAMPLE}, by batch size: {tried}", flush=True)
        ratios = []
        for _ in range(ROUNDS):
            ours, replies = time_backslide(candidate, requests)
            theirs, gap = time_harness(harness, replies, best)
            print(f"  backslide {ours:.1f} s, harness {theirs:.1f} s, probabilities within {gap:.1e}", flush=True)
            ratios.append(theirs / ours)
        print(f"  backslide is {median(ratios):.2f}x faster", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
