"""Check `compare` and `runs`: python benchmarks/differences.py COMMAND

findings CORPUS.parquet [N]       false discoveries and power in N studies; the corpus has a `label`
coverage CORPUS.parquet [N]       coverage of a difference planted in real text, with fitted topics
words CORPUS.parquet [N]          the same as `findings`, for the words that groups favour
planted true|fitted [N [FILLER]]  how large a planted difference comes out in N studies; coverage
statsmodels                       the gaps to its regression on the same per-document values
cost CORPUS.parquet               `compare` by week against `transform`; the corpus has a `date`
consensus CORPUS.parquet RUNS     how many of 50 topics two seeds share, and held-out perplexity
"""

import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor import TopicModel, TopicWarning, fit_topics
from spark_anchor.cli.main import main
from spark_anchor.corpus.vectors import counts_to_vectors
from spark_anchor.effects.shares import LinearShares
from spark_anchor.topics.changes import find_shared_words
from spark_anchor.topics.similarity import compute_cosines, measure_matches

K, WORDS, DOCUMENTS, AUTHORS, ALPHA, GAP = 10, 2000, 4000, 80, 0.1, 0.05
ROWS, GROUPS = 3000, 30  # of a study of real text
SMALL_GAP, LARGE_GAP = 0.05, 0.25  # what is planted there, in two groups and in one of 30
COMMENTS = ["", "", "so true", "wow", "read this", "interesting", "good question", "need help"]

Random = np.random.Generator


def deal_to_two(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    return rows.assign(group=random.integers(2, size=len(rows)))


def deal_equally(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    return rows.assign(group=random.integers(GROUPS, size=len(rows)))


def deal_by_zipf(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    """The groups have about 25 to 750 rows, and the baseline is the largest."""
    weights = 1 / np.arange(1, GROUPS + 1)
    return rows.assign(group=random.choice(GROUPS, len(rows), p=weights / weights.sum()))


def deal_authors(rows: pd.DataFrame, random: Random, groups: int = 2) -> pd.DataFrame:
    """Each of 200 authors has a favourite label and a group. Some write far more than others."""
    activity = random.lognormal(size=200)
    labels = rows.label.to_numpy()
    favourites = random.choice(np.unique(labels), len(activity))
    weights = activity * np.where(labels[:, None] == favourites, 10, 1)
    authors = (np.log(weights) + random.gumbel(size=weights.shape)).argmax(axis=1)
    return rows.assign(author=authors, group=random.integers(groups, size=len(activity))[authors])


def deal_authors_to_ten(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    return deal_authors(rows, random, 10)


def copy_rows(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    """Most rows stay single, and a few get up to 200 copies in their own group."""
    return rows.loc[rows.index.repeat(random.zipf(2.2, len(rows)).clip(max=200))]


def retweet_rows(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    """Each further copy gets a mention, a link of its own, and mostly a comment."""
    rows = copy_rows(rows, random)
    comments = random.choice(COMMENTS, len(rows))
    numbers = random.integers(10**6, size=len(rows))
    retweets = [
        f"{comment} RT @user{number}: {text} https://example.com/{number}"
        for comment, number, text in zip(comments, numbers, rows.text, strict=True)
    ]
    return rows.assign(text=np.where(rows.index.duplicated(), retweets, rows.text))


def retweet_by_others(rows: pd.DataFrame, random: Random) -> pd.DataFrame:
    """The retweets are by other authors of the same group."""
    rows = retweet_rows(rows, random)
    others = rows.groupby("group").author.transform(lambda own: random.permutation(own.to_numpy()))
    return rows.assign(author=np.where(rows.index.duplicated(), others, rows.author))


Step = Callable[[pd.DataFrame, Random], pd.DataFrame]
# How rows get their groups, what happens to them afterwards, and the difference that is planted.
DESIGNS: dict[str, tuple[Step, Step | None, float]] = {
    "2 equal groups": (deal_to_two, None, SMALL_GAP),
    "30 equal groups": (deal_equally, None, LARGE_GAP),
    "30 Zipf-sized groups": (deal_by_zipf, None, SMALL_GAP * 2),
    "clusters, 2 groups": (deal_authors, None, SMALL_GAP * 2),
    "clusters, 10 groups": (deal_authors_to_ten, None, LARGE_GAP),
    "exact copies": (deal_to_two, copy_rows, SMALL_GAP * 2),
    "retweets": (deal_to_two, retweet_rows, SMALL_GAP * 2),
    "copies, Zipf-sized groups": (deal_by_zipf, copy_rows, LARGE_GAP),
    "retweets and clusters": (deal_authors, retweet_by_others, SMALL_GAP * 2),
}


def plant_label(
    rows: pd.DataFrame, spare: pd.DataFrame, label: object, gap: float, random: Random
) -> pd.DataFrame:
    """Give group 1 `gap` more of the label: some of its other rows become spare rows with it."""
    others = rows.index[(rows.group == 1) & (rows.label != label)]
    chosen = others[random.random(len(others)) < gap / np.mean(rows.label != label)]
    fresh = spare.text[spare.label == label]
    rows = rows.copy()
    rows.loc[chosen, "text"] = random.choice(fresh, len(chosen), len(chosen) > len(fresh))
    rows.loc[chosen, "label"] = label
    return rows


def match_topic(model: TopicModel, corpus: pd.DataFrame, label: object) -> int:
    """Return the topic that the label's documents have the most more of than the rest."""
    sample = corpus.sample(min(len(corpus), 2000), random_state=0)
    mixtures = np.stack(model.infer(sample.text)["topicDistribution"].to_numpy())
    is_own = (sample.label == label).to_numpy()
    return int((mixtures[is_own].mean(axis=0) - mixtures[~is_own].mean(axis=0)).argmax())


def findings(path: str, repeats: str = "100") -> None:
    """One model is fitted to the corpus, and each study draws its rows anew."""
    corpus = pd.read_parquet(path, columns=["text", "label"])
    model = fit_topics(corpus.text, k=20)
    topics = {label: match_topic(model, corpus, label) for label in sorted(set(corpus.label))}
    print("design: studies with a false discovery; planted points, and studies that find them")
    for name, (deal, spread, gap) in DESIGNS.items():
        false, found = [], []
        for seed in range(int(repeats)):
            random = np.random.default_rng(seed)
            rows = deal(corpus.sample(ROWS, random_state=seed), random)
            label = list(topics)[seed % len(topics)]
            changed = plant_label(rows, corpus.drop(rows.index), label, gap, random)
            cluster = "author" if "author" in rows else None
            null, real = (
                model.compare(spread(each, random) if spread else each, "group", cluster=cluster)
                for each in (rows, changed)
            )
            false.append((null.q < 0.05).any())
            found.append((real.q[(real.group == "1") & (real.topic == topics[label])] < 0.05).any())
        print(f"{name:26} {np.mean(false):4.0%} {100 * gap:4.0f} {np.mean(found):4.0%}", flush=True)


def words(path: str, repeats: str = "100") -> None:
    """What is planted: group 1 writes the topic's second word in place of its first."""
    corpus = pd.read_parquet(path, columns=["text"])
    model = fit_topics(corpus.text, k=20)
    print("design: studies with a false discovery, and studies that find a planted word")
    for name in "2 equal groups", "30 Zipf-sized groups", "exact copies":
        deal, spread, _ = DESIGNS[name]
        false, found = [], []
        for seed in range(int(repeats)):
            random = np.random.default_rng(seed)
            rows = deal(corpus.sample(ROWS, random_state=seed), random)
            rows = spread(rows, random) if spread else rows
            topic = seed % model.k
            ranked = (model.vocabulary[at] for at in np.argsort(-model.topic_word[topic]))
            first, second, *_ = filter(str.isalpha, ranked)
            swapped = rows.text.str.replace(rf"(?i)\b{first}\b", second, regex=True)
            changed = rows.assign(text=np.where(rows.group == 1, swapped, rows.text))
            null, real = (
                model.words_by_group(each, "group", topic, top=None) for each in (rows, changed)
            )
            false.append((null.q < 0.05).any())
            found.append(
                (real.q[(real.group == "1") & real.word.isin([first, second])] < 0.05).any()
            )
        print(f"{name:26} {np.mean(false):4.0%} {np.mean(found):4.0%}", flush=True)


def coverage(path: str, repeats: str = "100", labels: str = "10") -> None:
    """Each study fits as many topics as it has labels. The truth is the planted share of a label.

    That is strict, since no topic is quite a label. A label has a topic if its documents have at
    least 50 points more of that than the others have.
    """
    whole = pd.read_parquet(path, columns=["text", "label"])
    results, has_topic = [], []
    for seed in range(int(repeats)):
        random = np.random.default_rng(seed)
        chosen = random.permutation(sorted(set(whole.label)))[: int(labels)]
        corpus = whole[whole.label.isin(chosen)]
        rows = deal_to_two(corpus.sample(ROWS, random_state=seed), random)
        rows = plant_label(rows, corpus.drop(rows.index), chosen[0], GAP, random)
        model = fit_topics(rows.text, k=len(chosen))
        topic = match_topic(model, rows, chosen[0])
        table = model.compare(rows, "group")
        row = table[(table.group == "1") & (table.topic == topic)].iloc[0]
        by_label = model.compare(rows.assign(is_own=rows.label == chosen[0]), "is_own")
        has_topic.append(by_label.difference[by_label.topic == topic].max() >= 0.5)
        covers = row.differenceLow <= GAP <= row.differenceHigh
        width = row.differenceHigh - row.differenceLow
        results.append([row.difference, width, covers, row.q < 0.05])
    means = 100 * np.mean(results, axis=0)
    print("estimate {:.2f}, width {:.2f}, covers {:.0f}%, found {:.0f}%".format(*means))
    among = np.array(results)[has_topic, 2].mean()
    print(f"the label has a topic in {sum(has_topic)} studies; of those, covers {among:.0%}")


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
    topic = compute_cosines(topics[:1], model.topic_word).argmax()
    found = model.compare(table, "side", cluster="author" if clustered else None)
    row = found[(found.topic == topic) & (found.group == "b")].iloc[0]
    mixtures = np.stack(model.infer(counts)["topicDistribution"].to_numpy())[:, topic]
    units = mixtures.reshape(-1, AUTHORS).mean(axis=0) if clustered else mixtures
    a, b = units[::2], units[1::2]
    plain, margin = b.mean() - a.mean(), 1.98 * np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / len(a))
    covers = row.differenceLow <= gap <= row.differenceHigh
    width = row.differenceHigh - row.differenceLow
    return [row.difference, width, covers, plain, abs(plain - gap) <= margin]


def planted(kind: str = "true", repeats: str = "300", fillers: str = "0.2") -> None:
    print("filler tokens planted clustered | compare width covers | mixtures covers")
    for shared in map(float, fillers.split(",")):
        topics = planted_topics(shared)
        for length in (8, 30, 150):
            for gap, clustered in (GAP, False), (GAP, True):
                designs = ((length, gap, clustered, seed) for seed in range(int(repeats)))
                found = 100 * np.mean([one_study(topics, kind == "fitted", *d) for d in designs], 0)
                cells = "{:7.2f} {:5.2f} {:5.0f}% | {:8.2f} {:5.0f}%".format(*found)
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
            formula = " + ".join(["y ~ side", *controls])
            gaps, ratios = [], []
            for y, row in zip(shares.T, found.itertuples(), strict=True):
                fit = ols(formula, frame.assign(y=y)).fit(
                    **errors if cluster else {"cov_type": "HC1"}
                )
                gaps.append(abs(row.difference - fit.params["side[T.b]"]))
                ratios.append(row.differenceError / fit.bse["side[T.b]"])
            errors_apart = f"errors {min(ratios):.3f} to {max(ratios):.3f} times theirs"
            print(f"{formula}, cluster {cluster}: largest gap {max(gaps):.1g}, {errors_apart}")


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
            ours, theirs = find_shared_words(one, other)
            alike = measure_matches(
                compute_cosines(one.topic_word[:, ours], other.topic_word[:, theirs])
            )
            scores = [round(model.evaluate(texts[held]).perplexity) for model in (one, other)]
            print(f"runs {count}: {np.sum(alike >= 0.8)} of 50, perplexities {scores}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", TopicWarning)
    commands = findings, words, coverage, planted, statsmodels, cost, consensus
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
