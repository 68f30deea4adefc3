"""What an encoder and tagged rows are worth, beside embeddings and tf-idf in the same run.

python benchmarks/teaching.py clusters CORPUS.parquet... [--encoder NAME] [--share 0.2]
python benchmarks/teaching.py tags CORPUS.parquet...
python benchmarks/teaching.py taxonomy CORPUS.parquet [-k 20]
python benchmarks/teaching.py cost CORPUS.parquet [-k 100]

A corpus needs `text`, and `label` for the first two. `taxonomy` needs `category`, which is null for
the rows outside it. --cache FOLDER keeps embeddings between runs, since peers embed every row.
"""

import argparse
import logging
import pickle
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score

from spark_anchor import TopicWarning, fit_topics

TOKENS = 128  # The encoder reads so many of a text, for the peers and for us.


class Encoder:
    """A sentence-transformers model that embeds each text only once."""

    def __init__(self, name: str, cache: Path | None):
        self._name = name
        self._cache = cache
        self._model = None
        self._known = pickle.loads(cache.read_bytes()) if cache and cache.exists() else {}

    def __call__(self, texts: list[str]) -> np.ndarray:
        texts = [" ".join(text.split())[:1000].strip() for text in texts]
        if missing := list(set(texts) - self._known.keys()):
            self._known.update(zip(missing, self.embed(missing), strict=True))
            if self._cache:
                self._cache.write_bytes(pickle.dumps(self._known))
        return np.array([self._known[text] for text in texts])

    def embed(self, texts: list[str]) -> np.ndarray:
        if self._model is None:
            from sentence_transformers import SentenceTransformer

            self._model = SentenceTransformer(self._name)
            self._model.max_seq_length = TOKENS
        return self._model.encode(texts, batch_size=64, normalize_embeddings=True)


def score_clusters(table: pd.DataFrame, teaching: dict, seed: int, _: int | None) -> dict:
    """Return NMI with the labels, where k is their number. Rows with no topic are one cluster."""
    k = table["label"].nunique()
    embeddings = teaching["encoder"](table["text"].tolist())
    found = {"embeddings": KMeans(k, random_state=seed).fit_predict(embeddings)}
    for name, options in (("no encoder", {}), ("encoder", teaching)):
        model = fit_topics(table["text"], k=k, seed=seed, **options)
        found[name] = model.label(table["text"], min_confidence=0)["topicId"].fillna(-1)
    return {name: normalized_mutual_info_score(table["label"], own) for name, own in found.items()}


def score_tags(table: pd.DataFrame, teaching: dict, seed: int, _: int | None) -> dict:
    """Return the accuracy on the other rows, from ten tagged rows of each label."""
    truth = table["label"].astype(str)
    is_tagged = table.index.isin(table.groupby("label").sample(10, random_state=seed).index)
    found = _run_classifiers(table, truth, is_tagged, teaching["encoder"])
    for name, options in (("no encoder", {}), ("encoder", teaching)):
        tags = truth.where(is_tagged)
        model = fit_topics(table["text"], k=truth.nunique(), categories=tags, seed=seed, **options)
        found[name] = model.label(table["text"], min_confidence=0)["category"]
    return {name: (own == truth)[~is_tagged].mean() for name, own in found.items()}


def score_taxonomy(table: pd.DataFrame, teaching: dict, seed: int, k: int | None) -> dict:
    """Return the figures from 300 tagged rows. A row inside that gets no category is wrong."""
    truth = table["category"]
    is_tagged = table.index.isin(truth.dropna().sample(300, random_state=seed).index)
    is_judged = truth.notna() & ~is_tagged
    peers = _run_classifiers(table, truth, is_tagged, teaching["encoder"])
    scores = {f"{name}: accuracy": (own == truth)[is_judged].mean() for name, own in peers.items()}
    for name, options in (("no encoder", {}), ("encoder", teaching)):
        tags = truth.where(is_tagged)
        model = fit_topics(table["text"], k=k or 20, categories=tags, seed=seed, **options)
        labels = model.label(table["text"])
        is_right = labels["category"] == truth
        is_given = labels["category"].notna()
        is_near = is_given & ~is_tagged & labels["confidence"].between(0.85, 0.95)
        scores |= {
            f"{name}: accuracy": is_right[is_judged].mean(),
            f"{name}: cross-validated": model.summary["categories"]["accuracy"],
            f"{name}: accuracy where given": is_right[is_judged & is_given].mean(),
            f"{name}: none, outside": 1 - is_given[truth.isna()].mean(),
            f"{name}: none, inside": 1 - is_given[is_judged].mean(),
            f"{name}: right near 0.9": is_right[is_near].mean(),
        }
    return scores


def measure_cost(table: pd.DataFrame, encoder: Encoder, k: int) -> None:
    """Print CPU seconds, beside those of embedding every row as estimated from 4,000."""
    texts = table["text"].dropna()
    encoder.embed(["Loading is not counted."])
    start = time.process_time()
    encoder.embed(texts.sample(4000, random_state=0).tolist())
    embedding = (time.process_time() - start) * len(texts) / 4000
    start = time.process_time()
    model = fit_topics(texts, k=k, encoder=encoder.embed)
    fit = time.process_time() - start
    model.label(texts)
    label = time.process_time() - start - fit
    print(f"embedding {embedding:,.0f} s, fit {fit:.0f} s, labels {label:.1f} s")
    print(f"fit and labels 1/{embedding / (fit + label):.0f}, labels 1/{embedding / label:,.0f}")


def _run_classifiers(
    table: pd.DataFrame, truth: pd.Series, is_tagged: np.ndarray, encoder: Encoder
) -> dict:
    features = {
        "tf-idf": TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(table["text"]),
        "embeddings": encoder(table["text"].tolist()),
    }
    classifier = LogisticRegression(C=20, max_iter=300)
    return {
        name: classifier.fit(rows[is_tagged], truth[is_tagged]).predict(rows)
        for name, rows in features.items()
    }


def main() -> None:
    scorers = {"clusters": score_clusters, "tags": score_tags, "taxonomy": score_taxonomy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=[*scorers, "cost"])
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--encoder", default="all-MiniLM-L6-v2")
    parser.add_argument("--share", type=float, default=0.2, help="of the rows that we embed")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("-k", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopicWarning)
    logging.getLogger("spark_anchor").setLevel(logging.ERROR)

    results = {}
    for path in arguments.corpora:
        table = pd.read_parquet(path)
        name = f"{path.stem}-{Path(arguments.encoder).name}.pickle"
        encoder = Encoder(arguments.encoder, arguments.cache and arguments.cache / name)
        if arguments.study == "cost":
            measure_cost(table, encoder, arguments.k or 100)
            continue
        teaching = {"encoder": encoder, "encoder_rows": round(arguments.share * len(table))}
        score = scorers[arguments.study]
        runs = [score(table, teaching, seed, arguments.k) for seed in range(arguments.seeds)]
        results[path.stem] = pd.DataFrame(runs).mean()
    if results:
        frame = pd.DataFrame(results)
        print(frame.assign(mean=frame.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
