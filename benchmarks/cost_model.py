"""The cost model of docs/deployment.md: beside the results of scale.py, or for a cluster of yours.

python benchmarks/cost_model.py --folder SCRATCH
python benchmarks/cost_model.py --documents 40e6 --cores 40
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from planted import MEAN_LENGTH, TOPICS
from scale import CASES, DRIVER_HEAP

from spark_anchor.corpus.counts import HANDOVER_TOKENS
from spark_anchor.runtime.simd import padded
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.sketch.memory import estimate_memory
from spark_anchor.sketch.plan import plan_broad_fit
from spark_anchor.sketch.sums import plan_bands
from spark_anchor.tuning.fit import CORE_WORDS, MOST_CANDIDATES, MOST_TOKENS

# Rates of one core, taken from the cases `third`, `triple` and `ten-thousand`. Others test them.
COUNTING, SKETCHING, REFINING = 470e-9, 0.25e-9, 2.3e-9  # seconds a token; times S; times k
SPARSE, SPLITTING = 450e-9, 6e-3  # seconds a token; of the driver, for a topic in a round
DIRECT, SHUFFLED = 110e6, 21e6  # bytes a second
JOB, FIXED = 0.3, 6  # seconds
COUNT_BYTES = 0.45  # shuffled for each token: keys, signatures and the words' frequencies
TOPIC_BYTES = 10_000  # that a task sends for a topic in a sparse pass
ROWS_PER_TOKEN = 0.0015  # anchor candidates
EARLY_PASSES, DRIVER_CORES = 4, 2
ROUNDS = 2  # of a split and two passes, at the full k: one, and one repair


@dataclass(frozen=True)
class Fit:
    tokens: float
    words: int
    cores: int
    k: int = TOPICS
    dimensions: int = 1024
    heap: float = 2**32

    def costs(self) -> dict[str, float]:
        rows = min(max(CORE_WORDS, ROWS_PER_TOKEN * self.tokens), MOST_CANDIDATES, self.words)
        settings = FitSettings(k=self.k, dimensions=self.dimensions)
        bands = len(plan_bands(self.words, self.dimensions, settings.task_memory * 10**6))
        sketch = (4 * rows + 8 * self.dimensions) * self.dimensions
        sums = [(32 * self.words, 1), *[(sketch / bands, 1)] * bands]  # bytes, and times a task
        work = (COUNTING + SKETCHING * self.dimensions) * self.tokens

        dense = padded(plan_broad_fit(settings).k)
        early = EARLY_PASSES * self.sample(MOST_TOKENS * max(dense, 100))
        seconds = FIXED + REFINING * dense * early / DRIVER_CORES
        if settings.has_many_topics:
            sample = self.sample(max(6e6, 6000 * self.k))
            passes = [*[sample] * 3 * ROUNDS, self.sample(3 * sample), self.tokens]
            rate, table = SPARSE, TOPIC_BYTES * self.k
            seconds += SPLITTING * self.k * ROUNDS
        else:
            passes, rate, table = [self.tokens], REFINING * dense, 4 * self.words * dense
        sums += [(table, 1 + tokens / self.cores // HANDOVER_TOKENS) for tokens in passes]
        seconds += (work + rate * sum(passes)) / self.cores

        shuffled, to_driver = COUNT_BYTES * self.tokens, 0.0
        for size, times in sums:
            traffic = size * times * self.cores
            if traffic <= min(self.heap / 12, max(2 * size, 16 << 20)):
                seconds, to_driver = seconds + JOB + traffic / DIRECT, to_driver + traffic
            else:
                seconds += JOB + size * times / SHUFFLED
                shuffled, to_driver = shuffled + traffic, to_driver + size
        needs = estimate_memory(settings, self.words)
        return {
            "seconds": seconds,
            "shuffled MB": shuffled / 1e6,
            "to driver MB": to_driver / 1e6,
            "driver's Python": needs.driver / 1e9,
            "task's Python": needs.task / 1e9,
        }

    def sample(self, tokens: float) -> float:
        return tokens if 2 * tokens < self.tokens else self.tokens


def compare(folder: Path) -> None:
    for name, case in CASES.items():
        if case.params or case.tasks or not (folder / f"{name}.json").exists():
            continue
        result = json.loads((folder / f"{name}.json").read_text())
        fit, stages = result["fit"], [result[stage] for stage in ("counts", "sketch", "refine")]
        measured = {key: sum(stage[key] for stage in stages) for key in stages[0]}
        measured |= result["peak GB"] | {"seconds": fit["seconds"]}
        costs = Fit(fit["tokens"], case.words, case.workers, case.k, heap=DRIVER_HEAP << 20).costs()
        cells = (f"{key} {value:,.1f} / {measured[key]:,.1f}" for key, value in costs.items())
        print(f"{name}, model / measured:", ", ".join(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="with the results of scale.py")
    parser.add_argument("--documents", type=float, default=1e6)
    parser.add_argument("--length", type=float, default=MEAN_LENGTH, help="tokens in a document")
    parser.add_argument("--words", type=int, default=100_000)
    parser.add_argument("--cores", type=int, default=8)
    parser.add_argument("-k", type=int, default=TOPICS)
    parser.add_argument("--dimensions", type=int, default=1024)
    given = parser.parse_args()
    if given.folder:
        compare(given.folder)
    else:
        fit = Fit(
            given.documents * given.length, given.words, given.cores, given.k, given.dimensions
        )
        print(", ".join(f"{key} {value:,.1f}" for key, value in fit.costs().items()))


if __name__ == "__main__":
    main()
