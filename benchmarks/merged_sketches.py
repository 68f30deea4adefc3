"""Held-out perplexity of a fit from seven merged sketches, beside that of one full fit.

    python benchmarks/merged_sketches.py CORPUS.parquet -k 50 --seeds 3

A random fifth of the `text` column is held out. The rest is cut, in its order, into one part of 20
documents and six equal ones, and each is sketched by itself, with its own words. Starts no JVM.
"""

import argparse
import warnings
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spark_anchor import TopicModel, fit_topics, merge_sketches, sketch_documents
from spark_anchor.corpus.packing import ENTRY
from spark_anchor.infer.comparison import Comparison, compare_models

TINY = 20


def compared(model: TopicModel, other: TopicModel, texts: pa.ChunkedArray) -> Comparison:
    return compare_models(
        model, model.evaluate(texts), other, lambda one: one.evaluate(texts), 0.03
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sample", type=float, default=0.485, help="its share of the corpus")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    texts = pq.read_table(options.corpus)["text"]
    held = np.random.default_rng(0).random(len(texts)) < 0.2
    train, test = texts.filter(~held), texts.filter(held)
    lengths = pc.utf8_length(test.fill_null("")).to_numpy()
    shorter = test.filter(lengths <= np.quantile(lengths, 0.99))
    cuts = [0, *np.linspace(TINY, len(train), 7).astype(int)]
    entries = sketch_documents(train, dimensions=2).document_frequencies.sum()
    memory = options.sample * entries * ENTRY.itemsize / 1e6

    for seed in range(options.seeds):
        parts = [
            sketch_documents(train[start:stop], seed=seed, sample_memory=memory)
            for start, stop in pairwise(cuts)
        ]
        sketch = merge_sketches(parts)
        merged = fit_topics(sketch=sketch, k=options.k)
        full = fit_topics(train, k=options.k, seed=seed)
        check, ordinary = (compared(merged, full, documents) for documents in (test, shorter))
        print(
            f"seed {seed}: {sketch.summary['words']:,} words, and a sample of "
            f"{sketch.summary['sample_documents'] / sketch.summary['documents']:.0%}; perplexity "
            f"{check.perplexity:,.0f} against {check.other_perplexity:,.0f} "
            f"({check.perplexity / check.other_perplexity - 1:+.1%}, and without the longest 1% "
            f"{ordinary.perplexity / ordinary.other_perplexity - 1:+.1%}); known tokens "
            f"{check.known_tokens / check.other_known_tokens - 1:+.2%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
