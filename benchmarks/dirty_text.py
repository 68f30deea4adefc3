"""How many topics survive near-copies and a footer.

    python benchmarks/dirty_text.py CORPUS.parquet [-k 30] [--documents 8000]

A topic survives if the clean fit has one at cosine 0.8, matched one to one.
"""

import argparse
import warnings

import numpy as np
import pyarrow.parquet as pq
from scipy.optimize import linear_sum_assignment

from spark_anchor import TopicModel, fit_topics

FOOTER = (
    "This message and any attachments are confidential and intended solely for the addressee. If "
    "you have received it in error, please notify the sender and delete it. Unauthorised copying "
    "or disclosure is prohibited."
)
FOOTER_WORDS = {"confidential", "addressee", "attachments", "unauthorised", "disclosure"}


def matching(one: TopicModel, other: TopicModel) -> int:
    places = other.reader.tokenizer.locate(one.vocabulary, other.vocabulary)
    first, second = (
        m.topic_word / np.linalg.norm(m.topic_word, axis=1)[:, None] for m in (one, other)
    )
    cosines = first[:, places >= 0] @ second[:, places[places >= 0]].T
    return int((cosines[linear_sum_assignment(-cosines)] >= 0.8).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", help="Parquet with a `text` column")
    parser.add_argument("-k", type=int, default=30)
    parser.add_argument("--documents", type=int, default=8000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    table, random, k = pq.read_table(arguments.corpus), np.random.default_rng(0), arguments.k
    texts = table["text"].take(random.permutation(len(table))[: arguments.documents]).to_pylist()
    clean = fit_topics(texts, k=k)
    words = clean.vocabulary[:5000]
    corpora = {
        "170 near-copies each of 20": texts
        + [f"{text} {random.choice(words)}" for text in texts[:20] for _ in range(170)],
        "a footer on 30%": [
            f"{text}\n{FOOTER}" if random.random() < 0.3 else text for text in texts
        ],
    }
    print(f"another seed: {matching(fit_topics(texts, k=k, seed=1), clean)} of {k} topics")
    for name, dirty in corpora.items():
        for option in ("once", "keep"):
            model = fit_topics(dirty, k=k, near_duplicates=option)
            tops = (set(" ".join(top).lower().split()) for top in model.top_words(10))
            print(
                f"{name}, {option}: {matching(model, clean)} of {k} topics, "
                f"{sum(bool(top & FOOTER_WORDS) for top in tops)} with the footer's words, "
                f"{model.summary['near_duplicate_documents']:,} near-copies"
            )


if __name__ == "__main__":
    main()
