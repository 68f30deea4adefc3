"""The share of the other topics' rows that keep their id through each edit.

python benchmarks/edits.py CORPUS.parquet SEED_WORD [-k 50] [--documents 100000]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from daily_updates import ids

from spark_anchor import fit_topics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("seed_word")
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--documents", type=int, default=100_000)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    texts = pd.read_parquet(given.corpus).text.sample(frac=1, random_state=0)[: given.documents]
    model = fit_topics(texts, k=given.k)
    before = ids(model, texts)
    edits = {
        "merge": ([3, 7], model.merge_topics([3, 7])),
        "drop": ([5], model.drop_topics([5])),
        "split": ([4], model.split_topic(4, texts)),
        "add": ([], model.add_topic([given.seed_word], texts)),
        "drop words": ([], model.drop_words([words[3] for words in model.top_words(4)[:4]])),
    }
    for name, (touched, edited) in edits.items():
        others = ~np.isin(before, touched)
        print(f"{name:11}{np.mean(ids(edited, texts)[others] == before[others]):.1%}")


if __name__ == "__main__":
    main()
