"""The precision of search, beside BM25 and embeddings.

python benchmarks/search.py CORPUS.parquet... [--encoder NAME] [--embeddings FOLDER]

A corpus needs the columns `text` and `label`, and is fitted with a topic for each label. A query is
one of its rows, and a found row is right if it has that row's label. The figure is the share of
right rows among the first ten, without the query's own.

The taught model has an encoder read a fifth of the rows. With only --embeddings, a folder with the
embeddings of all rows as CORPUS.npy, it is given a fifth of those. With both, the folder spares the
encoding of every row for the peer.
"""

import argparse
import logging
import re
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import simplemma
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from spark_anchor import InputError, TopicModel, TopicWarning, fit_topics
from spark_anchor.infer.features import FeatureReader
from spark_anchor.infer.predictor import DEFAULT_INFERENCE
from spark_anchor.infer.search import Ranker, WordCensus, read_query

TOP = 10
Score = Callable[[int], np.ndarray]  # from the position of a query to the score of every row


def measure_precision(score: Score, labels: np.ndarray, queries: np.ndarray) -> float:
    """Return the mean precision. Ties are broken at random, as a corpus may be sorted by label."""
    order = np.random.default_rng(0).permutation(len(labels))
    right = []
    for query in queries:
        ranked = order[np.argsort(-score(query)[order], kind="stable")[: TOP + 1]]
        right.append(np.mean(labels[ranked[ranked != query][:TOP]] == labels[query]))
    return float(np.mean(right))


@cache
def lemmatize(word: str) -> str:
    return simplemma.lemmatize(word, "en").lower()


def prepare_bm25(texts: list[str], stop_words: frozenset[str], with_lemmas: bool) -> Score:
    """Return Lucene's BM25, with k1 = 1.2 and b = 0.75."""

    def cut(text: str) -> list[str]:
        words = [word for word in re.findall(r"\w+", text.lower()) if word not in stop_words]
        return list(map(lemmatize, words)) if with_lemmas else words

    counts = CountVectorizer(analyzer=cut, dtype=np.float32).fit_transform(texts)
    frequencies = np.bincount(counts.indices)
    idf = np.log1p((len(texts) - frequencies + 0.5) / (frequencies + 0.5))
    lengths = np.ravel(counts.sum(axis=1))
    halves = np.repeat(1.2 * (0.25 + 0.75 * lengths / lengths.mean()), np.diff(counts.indptr))
    weights = counts.copy()
    weights.data = idf[counts.indices] * counts.data / (counts.data + halves)
    by_word = weights.T.tocsr()
    return lambda query: (counts[query] @ by_word).toarray()[0]


def prepare_model(model: TopicModel, texts: list[str]) -> Score:
    """Return the scores of `similar_documents`, but read the corpus once for all queries."""
    reader = FeatureReader(model.predictor, DEFAULT_INFERENCE)
    documents = reader.read(pa.array(texts, pa.large_string()))

    def score(query: int) -> np.ndarray:
        try:
            asked = read_query(reader, texts[query])
        except InputError:  # The row has no word.
            return np.zeros(len(texts))
        census = WordCensus.take(documents.words, asked.words.words)
        return Ranker(reader, asked, census).score(documents)

    return score


def measure_corpus(path: Path, arguments: argparse.Namespace) -> dict[str, float]:
    """Return the precision of each method. That of BM25 is the best of four ways to cut words."""
    table = pd.read_parquet(path, columns=["text", "label"])
    texts = table["text"].fillna("").tolist()
    labels, names = pd.factorize(table["label"])
    rows = np.random.default_rng(0).permutation(len(texts))
    measure = partial(measure_precision, labels=labels, queries=rows[-arguments.queries :])

    def measure_fits(**teaching: object) -> float:
        seeds = range(arguments.seeds)
        models = (fit_topics(texts, k=len(names), seed=seed, **teaching) for seed in seeds)
        return float(np.mean([measure(prepare_model(model, texts)) for model in models]))

    peers = (
        prepare_bm25(texts, stop_words, with_lemmas)
        for stop_words in (frozenset(), ENGLISH_STOP_WORDS)
        for with_lemmas in (False, True)
    )
    result = {"BM25": max(map(measure, peers)), "search": measure_fits()}
    if arguments.embeddings:
        embeddings = np.load(Path(arguments.embeddings, f"{path.stem}.npy"))
    elif arguments.encoder:
        from sentence_transformers import SentenceTransformer

        embeddings = SentenceTransformer(arguments.encoder).encode(texts)
    else:
        return result
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    fifth = len(texts) // 5
    if arguments.encoder:
        result["taught"] = measure_fits(encoder=arguments.encoder, encoder_rows=fifth)
    else:
        result["taught"] = measure_fits(embeddings={row: units[row] for row in rows[:fifth]})
    result["embeddings"] = measure(lambda query: units @ units[query])
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--embeddings")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopicWarning)
    logging.getLogger("spark_anchor").setLevel(logging.ERROR)

    results = {}
    for path in arguments.corpora:
        results[path.stem] = measure_corpus(path, arguments)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in results[path.stem].items())
        print(f"{path.stem}: {figures}", flush=True)
    means = pd.DataFrame(results).mean(axis=1)
    print("mean:", ", ".join(f"{name} {value:.3f}" for name, value in means.items()))


if __name__ == "__main__":
    main()
