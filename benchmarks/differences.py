"""Check `compare` and `runs`: python benchmarks/differences.py planted|statsmodels|cost|consensus

planted true|fitted [N [FILLER]]  how large a planted difference comes out in N studies; coverage
statsmodels                       the largest gap to its regression on the same per-document values
cost CORPUS.parquet               `compare` by week against `transform`; the corpus has a `date`
consensus CORPUS.parquet RUNS     how many of 50 topics two seeds share, and held-out perplexity
"""

import statistics
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor import TopicModel, TopicWarning, fit_topics
from spark_anchor.cli.main import main
from spark_anchor.corpus.vectors import counts_to_vectors
from spark_anchor.effects.shares import LinearShares
from spark_anchor.fit.consensus import cosines, matched
from spark_anchor.model.changes import shared_words

K, WORDS, DOCUMENTS, AUTHORS, ALPHA, GAP = 10, 2000, 4000, 80, 0.1, 0.05


def planted_topics(shared: float) -> np.ndarray:
    """Zipf's words, each mostly in a few topics. A `shared` part of every topic is filler."""
    zipf = 1 / (np.arange(WORDS) + 20)
    topics = np.random.default_rng(0).gamma(0.15, size=(K, WORDS)) * zipf
    return (1 - shared) * topics / topics.sum(axis=1, keepdims=True) + shared * zipf / zipf.sum()


def study(
    topics: np.ndarray, length: int, gap: float, clustered: bool, seed: int
) -> tuple[pa.Table, sp.csr_matrix]:
    """Side b has `gap` more of topic 0 and less of topic 1. Clustered authors have own tastes."""
    random, author = np.random.default_rng(seed), np.arange(DOCUMENTS) % AUTHORS
    means = np.full((AUTHORS, K), 1 / K)
    means[1::2, :2] += gap, -gap
    if clustered:
        means = np.array([random.dirichlet(30 * mean) for mean in means])
    mixtures = random.gamma(ALPHA * K * means[author]) + 1e-300
    tokens = random.multinomial(length, mixtures / mixtures.sum(axis=1, keepdims=True))
    rows = np.concatenate([np.repeat(np.arange(DOCUMENTS), each) for each in tokens.T])
    words = [random.choice(WORDS, n, p=p) for n, p in zip(tokens.sum(axis=0), topics, strict=True)]
    entries = np.ones(len(rows), np.float32), (rows, np.concatenate(words))
    counts = sp.csr_matrix(entries, (DOCUMENTS, WORDS))
    columns = {"side": np.array(["a", "b"])[author % 2], "author": author}
    columns |= {
        "age": random.normal(40, 10, DOCUMENTS),
        "shop": random.choice(["x", "y"], DOCUMENTS),
    }
    return pa.table({"text": counts_to_vectors(counts), **columns}), counts


def one_study(topics: np.ndarray, is_fitted: bool, *design: object) -> list[float]:
    """For `compare` and then the mean of mixtures: the estimate, and if its interval covers."""
    (table, counts), (_, gap, clustered, _) = study(topics, *design), design
    model = fit_topics(counts, k=K) if is_fitted else TopicModel.from_topics(topics, alpha=ALPHA)
    topic = cosines(topics[:1], model.topic_word).argmax()
    found = model.compare(table, "side", cluster="author" if clustered else None)
    row = found[(found.topic == topic) & (found.group == "b")].iloc[0]
    mixtures = np.stack(model.infer(counts)["topicDistribution"].to_numpy())[:, topic]
    units = mixtures.reshape(-1, AUTHORS).mean(axis=0) if clustered else mixtures
    a, b = units[::2], units[1::2]
    plain, margin = b.mean() - a.mean(), 1.98 * np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / len(a))
    covers = row.differenceLow <= gap <= row.differenceHigh
    return [row.difference, covers, plain, abs(plain - gap) <= margin]


def planted(kind: str = "true", repeats: str = "300", fillers: str = "0.2") -> None:
    print("filler tokens planted clustered | compare covers | mixtures covers")
    for shared in map(float, fillers.split(",")):
        topics = planted_topics(shared)
        for length in (8, 30, 150):
            for gap, clustered in (GAP, False), (GAP, True), (0, False), (0, True):
                designs = ((length, gap, clustered, seed) for seed in range(int(repeats)))
                found = 100 * np.mean([one_study(topics, kind == "fitted", *d) for d in designs], 0)
                cells = "{:7.2f} {:5.0f}% | {:8.2f} {:5.0f}%".format(*found)
                print(f"{shared:6} {length:6} {100 * gap:7} {clustered!s:>9} | {cells}", flush=True)


def statsmodels() -> None:
    from statsmodels.formula.api import ols

    model = TopicModel.from_topics(topics := planted_topics(0.2))
    table, counts = study(topics, 30, GAP, True, 0)
    frame, shares = table.drop_columns("text").to_pandas(), LinearShares(model)(counts)
    for controls in [], ["age", "shop"]:
        for cluster in None, "author":
            found = model.compare(table, "side", None, cluster, controls).query("group == 'b'")
            errors = {"cov_type": "cluster", "cov_kwds": {"groups": frame.author}}
            formula, gaps = " + ".join(["y ~ side", *controls]), []
            for y, row in zip(shares.T, found.itertuples(), strict=True):
                fit = ols(formula, frame.assign(y=y)).fit(
                    **errors if cluster else {"cov_type": "HC1"}
                )
                theirs = fit.params["side[T.b]"], fit.bse["side[T.b]"]
                gaps.append(np.abs(np.subtract(theirs, (row.difference, row.differenceError))))
            print(f"{formula}, cluster {cluster}: largest gaps {np.max(gaps, axis=0)}")


def cost(corpus: str, engine: str = "local") -> None:
    with tempfile.TemporaryDirectory() as folder:
        fit_topics(pd.read_parquet(corpus).text[::8], k=100).save(f"{folder}/model")
        lines = {
            "transform": ["--output", f"{folder}/mixtures.parquet"],
            "compare": ["--output", f"{folder}/weeks.csv", "--over", "date", "--time-unit", "week"],
        }
        times: dict[str, list[float]] = {name: [] for name in lines}
        for name in [*lines] * (3 if engine == "local" else 2):
            start, common = time.perf_counter(), ["--overwrite", "--quiet", "--engine", engine]
            assert main([name, f"{folder}/model", corpus, *lines[name], *common]) == 0
            times[name].append(time.perf_counter() - start)
    theirs, ours = map(statistics.median_low, times.values())
    print(f"transform {theirs:.1f} s, compare {ours:.1f} s, ratio {ours / theirs:.2f}")


def consensus(corpus: str, runs: str = "10", pairs: str = "1") -> None:
    texts = pd.read_parquet(corpus).text
    held = np.arange(len(texts)) % 10 == 0
    for count in 1, int(runs):
        for seed in range(0, 2 * int(pairs), 2):
            one, other = (fit_topics(texts[~held], k=50, runs=count, seed=seed + n) for n in (0, 1))
            ours, theirs = shared_words(one, other)
            alike = matched(cosines(one.topic_word[:, ours], other.topic_word[:, theirs]))
            scores = [round(model.evaluate(texts[held]).perplexity) for model in (one, other)]
            print(f"runs {count}: {np.sum(alike >= 0.8)} of 50, perplexities {scores}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", TopicWarning)
    {f.__name__: f for f in (planted, statsmodels, cost, consensus)}[sys.argv[1]](*sys.argv[2:])
