"""The time to infer one document, beside tomotopy and gensim: python benchmarks/latency.py

Each has a model of 100,000 words. Cold is the first call after loading it, and warm the median of
the later ones. Ours reads a string; the others are given its tokens. Ours is loaded in a new
process, whose kernels are on disk.
"""

import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from planted import Planted
from scale import in_new_process

from spark_anchor import TopicModel, fit_topics

WORDS, DOCUMENTS, CALLS, LENGTH = 100_000, 6000, 300, 100


def timed(infer: Callable[[Any], Any], documents: list) -> str:
    times = []
    for document in documents:
        start = time.perf_counter()
        infer(document)
        times.append(1000 * (time.perf_counter() - start))
    return f"cold {times[0]:7.1f} ms, warm {statistics.median(times[1:]):6.2f} ms"


def ours(folder: str, texts: list[str]) -> str:
    model = TopicModel.load(folder)
    return timed(lambda text: model.infer([text]), texts)


def main() -> None:
    import tomotopy
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    warnings.simplefilter("ignore")
    for k in 100, 1000:
        planted = Planted(DOCUMENTS, WORDS, k)
        texts = pa.concat_tables(planted.tables())["text"].to_pylist()
        # So that every model has every word.
        texts += map(" ".join, np.reshape(planted.vocabulary, (-1, 100)).tolist())
        tokens = [text.split() for text in texts]
        asked = [each[:LENGTH] for each in tokens[:CALLS]]
        with tempfile.TemporaryDirectory() as folder:
            model = fit_topics(texts, k=k, min_df=1, max_df=1.0, refine_passes=2)
            model.save(folder)
            model.infer(texts[:1])
            found = in_new_process(ours, folder, list(map(" ".join, asked)))
        print(f"k = {k}, {len(model.vocabulary):,} words\n  ours      {found}")

        gibbs = tomotopy.LDAModel(k=k, seed=0)
        for each in tokens:
            gibbs.add_doc(each)
        gibbs.train(2, workers=1)
        found = timed(lambda each, m=gibbs: m.infer(m.make_doc(each), workers=1), asked[:30])
        print(f"  tomotopy  {found}")

        words = Dictionary(tokens)
        online = LdaModel(list(map(words.doc2bow, tokens[:200])), k, words, eval_every=None)
        print(f"  gensim    {timed(lambda each, m=online: m[m.id2word.doc2bow(each)], asked)}")


if __name__ == "__main__":
    main()
