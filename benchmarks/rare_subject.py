"""Whether a few texts on one subject get a topic of their own among many others.

python benchmarks/rare_subject.py CORPUS.parquet OTHER.parquet LABEL... [-k 1000] [--texts 240]

The texts are those of OTHER that have the `label`. With several, each gives as many, in one fit.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

from spark_anchor import fit_topics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("other")
    parser.add_argument("labels", nargs="+")
    parser.add_argument("-k", type=int, default=1000)
    parser.add_argument("--texts", type=int, default=240)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    other = pd.read_parquet(given.other).query("label in @given.labels").groupby("label")
    parts = (
        pd.read_parquet(given.corpus, columns=["text"]),
        other.sample(given.texts, random_state=0),
    )
    table = pd.concat(parts, ignore_index=True)
    model = fit_topics(table.text, k=given.k)
    tops = model.label(table.text)["topTopic"].fillna(-1).to_numpy(int)
    for label in given.labels:
        own = tops[table.label == label]
        topic = np.bincount(own[own >= 0]).argmax()
        hits, words = np.sum(own == topic), ", ".join(model.top_words(8)[topic])
        print(
            f"{label}: precision {hits / np.sum(tops == topic):.2f}, "
            f"recall {hits / len(own):.2f}; {words}"
        )


if __name__ == "__main__":
    main()
