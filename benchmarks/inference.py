"""Each solver's speed on one core, and its gap to the best objective that any solver found.

python benchmarks/inference.py CORPUS.parquet [--alpha A] [--model FOLDER]
"""

import argparse
import time

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse as sp

from spark_anchor import TopicModel, fit_topics
from spark_anchor.infer.answer import Answer
from spark_anchor.infer.solver import Solver
from spark_anchor.settings.inference import InferenceSettings

SHORT = 30  # known tokens
SAME = 1e-6  # objectives this close are equal


class Runner:
    def __init__(self, model: TopicModel, alpha: float | None):
        self.word_topic = np.ascontiguousarray(model.topic_word.T)
        self.alpha = model.alpha if alpha is None else np.full(model.k, alpha)

    def solver(self, **options: object) -> Solver:
        return Solver(self.word_topic, self.alpha, InferenceSettings.from_keywords(options))

    def run(self, counts: sp.csr_matrix, **options: object) -> tuple[Answer, float]:
        """Return the answer, and documents for each second of CPU once compiled."""
        solver = self.solver(**options)
        solver(counts[:1])
        start = time.process_time()
        answer = solver(counts)
        return answer, counts.shape[0] / (time.process_time() - start)


def compare_auto(runner: Runner, counts: sp.csr_matrix, runs: int) -> None:
    print(f"\nauto, on {counts.shape[0]:,} documents (median of {runs} runs, taken in turn)")
    kinds = ["mean", "map", "assign"]
    rates = np.array([[runner.run(counts, inference=k)[1] for k in kinds] for _ in range(runs)])
    for kind, rate in zip(kinds, rates.T, strict=True):
        cost, name = np.median(rates[:, 0] / rate), runner.solver(inference=kind).name
        print(f"  {kind:7}{name:10}{np.median(rate):10,.0f} documents/s {cost:6.1f} x mean")


def compare_solvers(
    runner: Runner, counts: sp.csr_matrix, kind: str, solvers: list[str], limit: int | None
) -> None:
    print(f"\n{kind}, at most {limit or 'k'} topics, on {counts.shape[0]:,} documents")
    runs = [runner.run(counts, inference=kind, solver=s, max_topics=limit) for s in solvers]
    best = np.nanmax([answer.objective for answer, _ in runs], axis=0)
    for solver, (answer, rate) in zip(solvers, runs, strict=True):
        gap = best - answer.objective
        print(
            f"  {solver:10}{rate:10,.1f} documents/s  mean gap {np.nanmean(gap):8.4f}  "
            f"best on {np.mean(gap < SAME):6.1%}  proven on {answer.optimal.mean():6.1%}"
        )


def compare_on_short(runner: Runner, counts: sp.csr_matrix) -> None:
    print(f"\nassign, on all {counts.shape[0]:,} documents of 1 to {SHORT} known tokens")
    exact, rate = runner.run(counts, inference="assign", solver="exact", max_topics=3)
    print(f"  exact, at most 3 {rate:10,.0f} documents/s  proven on {exact.optimal.mean():.2%}")
    for limit in (None, 3):
        local, rate = runner.run(counts, inference="assign", solver="local", max_topics=limit)
        share = np.mean(local.objective > np.nan_to_num(exact.objective, nan=-np.inf) - SAME)
        print(f"  local, at most {limit or 'k'} {rate:10,.0f} documents/s  as good on {share:.2%}")


def compare_samplers(runner: Runner, counts: sp.csr_matrix, solvers: list[str]) -> None:
    print(f"\nsample, on {counts.shape[0]:,} documents")
    for solver in solvers:
        answer, rate = runner.run(counts, inference="sample", solver=solver)
        agreed = np.mean(answer.r_hat <= 1.1)
        print(f"  {solver:10}{rate:10,.1f} documents/s  rHat at most 1.1 on {agreed:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="Parquet with a `text` column")
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--model", help="use this model instead of fitting one")
    parser.add_argument("--alpha", type=float, help="instead of the model's")
    parser.add_argument("--documents", type=int, default=5000, help="for the auto solvers")
    parser.add_argument("--few", type=int, default=50, help="for comparing all solvers")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    texts = pq.read_table(arguments.corpus, columns=["text"])["text"].combine_chunks()
    model = (
        TopicModel.load(arguments.model) if arguments.model else fit_topics(texts, k=arguments.k)
    )
    counts = model.reader.count(texts).known
    tokens = np.asarray(counts.sum(axis=1)).ravel()
    shuffled = counts[np.random.default_rng(0).permutation(np.flatnonzero(tokens))]
    runner, few = Runner(model, arguments.alpha), shuffled[: arguments.few]
    low, high = runner.alpha.min(), runner.alpha.max()
    print(
        f"k = {model.k}, {tokens.mean():.0f} known tokens a document, alpha {low:.3g} to {high:.3g}"
    )

    compare_auto(runner, shuffled[: arguments.documents], arguments.runs)
    mixture_solvers = ["cccp", "greedy", "enumerate"]
    unlimited = ["eg", "cccp", "greedy"] if low >= 1 else mixture_solvers
    compare_solvers(runner, few, "map", unlimited, None)
    compare_solvers(runner, few, "map", mixture_solvers, 3)
    for limit in (None, 3):
        compare_solvers(runner, few, "assign", ["local", "exact"], limit)
    compare_on_short(runner, counts[(tokens > 0) & (tokens <= SHORT)])
    compare_samplers(runner, few, ["gibbs", "walk"] if low >= 1 else ["gibbs"])


if __name__ == "__main__":
    main()
