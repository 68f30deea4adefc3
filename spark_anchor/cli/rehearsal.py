"""Runs each kind of work on made-up texts, to learn which kernels it needs and in what order."""

import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np
import pyarrow as pa

from spark_anchor import TopicModel, TopicWarning, fit_topics, report_topics
from spark_anchor.runtime.kernel import Variant, recording
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.spark.blocks import Layout, add_block, blocks_in, encode

_TOPICS = 8
_FOOTER = "This message was sent to you by the <b>Example</b> &amp; Sons list of the café."
_SENTENCES = (
    "The river was in the news, and they said that the banks of New York were closed.",
    "He said that a bank in New York is closing, and that the rivers are not as they were.",
)
Needs = dict[Variant, list[str]]


def rehearse(with_many_topics: bool = True) -> Needs:
    """Return the variants in order of first use, each with the kinds of work that need it."""
    needs: Needs = {}
    texts = _make_texts(800, seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TopicWarning)
        with _noting(needs, "fit"):
            mixed = fit_topics(texts, k=_TOPICS, topics_per_document="several")
        with _noting(needs, "fit", "update"):
            _send_blocks()
        with _noting(needs, "fit"):
            single = fit_topics([text[:100] for text in texts], k=_TOPICS)
            fit_topics([text[:30] for text in texts], k=_TOPICS, refine_passes=2)
        for model in mixed, single:
            with _noting(needs, "label"):
                _copy(model).label(texts[:300])
            with _noting(needs, "sample"):
                _copy(model).sample(texts[:300], size=50)
            with _noting(needs, "transform"):
                _copy(model).infer(texts[:300])
            with _noting(needs, "update"):
                _copy(model).update(_make_texts(300, seed=1))
            with _noting(needs, "report"):
                table = pa.table({"text": texts[:300], "group": ["a", "b"] * 150})
                report_topics(_copy(model), table, group_col="group")
                _copy(model).compare(table, by="group")
        for kind in ("one", "several") if with_many_topics else ():
            with _noting(needs, "many topics"):
                k = DENSE_TOPICS + 1
                many = fit_topics(texts, k=k, refine_passes=2, topics_per_document=kind)
                many.label(texts[:300])
                many.infer(texts[:300])
    return needs


@contextmanager
def _noting(needs: Needs, *works: str) -> Iterator[None]:
    with recording() as used:
        yield
    for variant in used:
        needs[variant] = sorted({*needs.get(variant, ()), *works})


def _copy(model: TopicModel) -> TopicModel:
    """Return the model as an executor gets it, without what earlier calls have built."""
    return pickle.loads(pickle.dumps(model))


def _make_texts(count: int, seed: int) -> list[str]:
    """Like a real corpus, these have many words, forms of one word, phrases and a footer."""
    words = np.array(["".join(letters) for letters in product("bcdfghjklmnp", repeat=3)])
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(len(words), 0.2), _TOPICS)
    texts = []
    for row, mixture in enumerate(random.dirichlet(np.full(_TOPICS, 0.1), count)):
        parts = list(random.choice(words, 150, p=mixture @ topics))
        for word in _SENTENCES[row % 2].split() if row % 3 == 0 else ():
            parts.insert(random.integers(len(parts)), word)
        if row % 10 == 0:
            parts.append(_FOOTER)
        texts.append(" ".join(parts))
    return texts


def _send_blocks() -> None:
    """Do as Spark's executors do with their sums."""
    for dtype in (np.float32, np.float64):
        block = np.eye(2, dtype=dtype)
        layout = Layout(block.shape, block.dtype, len(block))
        for _, _, filled, values in blocks_in(encode("", 0, block, layout)):
            add_block(block, filled, values, layout)
