"""Labels against those of a corpus's makers, and what their confidence is worth.

python benchmarks/labels.py CORPUS.parquet [-k 20] [--foreign OTHER.parquet]

The corpus needs the columns `text` and `label`. The opening words of the other corpus's texts stand
for rows that are unlike it.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.stats import entropy, mannwhitneyu

from spark_anchor import TopicWarning, fit_topics


def agreement(labels: pd.Series, topics: pd.Series) -> tuple[float, float]:
    """NMI and purity. Rows with no topic count as one more cluster."""
    table = pd.crosstab(topics.fillna(-1), labels).to_numpy()
    apart = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    return 2 - 2 * entropy(table.ravel()) / apart, table.max(axis=1).sum() / table.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--foreign")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopicWarning)

    table, scores = pd.read_parquet(arguments.corpus, columns=["text", "label"]), []
    for seed in range(arguments.seeds):
        model = fit_topics(table["text"], k=arguments.k, seed=seed)
        found = model.label(table["text"], min_confidence=0)
        scores.append(agreement(table["label"], found["topicId"]))
        print(f"seed {seed}: NMI {scores[-1][0]:.3f}, purity {scores[-1][1]:.3f}", flush=True)
    print("mean: NMI {:.3f}, purity {:.3f}".format(*np.mean(scores, axis=0)))
    print(f"topics per document: {model.summary['topics_per_document']}")
    print(f"labelled by default: {model.label(table['text'])['label'].notna().mean():.0%}")

    usual = table["label"].groupby(found["topicId"]).transform(lambda each: each.mode()[0])
    rows = pd.DataFrame({"confidence": found["confidence"], "purity": usual == table["label"]})
    deciles = pd.qcut(found["confidence"].rank(method="first"), 10, labels=range(1, 11))
    print(rows.groupby(deciles.rename("decile"), observed=True).mean().round(2).T.to_string())
    if arguments.foreign:
        words = round(table["text"].str.split().str.len().median())
        others = pd.read_parquet(arguments.foreign, columns=["text"])["text"].dropna()
        openings = others[others != ""].str.split().str[:words].str.join(" ")
        theirs = model.label(openings)
        wins = mannwhitneyu(found["confidence"], theirs["confidence"]).statistic
        print(
            f"against {words} opening words: AUC {wins / len(found) / len(theirs):.3f}; "
            f"{theirs['label'].notna().mean():.0%} of them get a label"
        )


if __name__ == "__main__":
    main()
