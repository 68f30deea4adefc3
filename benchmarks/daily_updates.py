"""Update a model a day at a time, beside fresh fits of the last 30 days.

python benchmarks/daily_updates.py CORPUS.parquet [--events georgia=2008-08-08 ...] [--shuffle]

The corpus needs the columns `text` and `date`.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_anchor import TopicModel, TopicWarning, fit_topics
from spark_anchor.infer.comparison import compare_models

WINDOW, PROBES, AHEAD = 30, 5000, 3


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def ids(model: TopicModel, texts: pd.Series) -> np.ndarray:
    return model.infer(texts)["topicId"].fill_null(-1).to_numpy()


def on_shared_words(model: TopicModel, window: pd.Series, coming: pd.Series, k: int):
    """The fresh fit is given the model's terms: with other phrases, the tokens would differ."""
    past, future = (
        model.reader.read_bags(pa.array(texts, pa.large_string())) for texts in (window, coming)
    )
    fresh = fit_topics(past.counts, past.words.to_pylist(), k=k, min_df=5)

    def score(each: TopicModel):
        return each.evaluate(future.count_in(pa.array(each.vocabulary, pa.large_string())))

    return compare_models(model, score(model), fresh, score, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--remember", type=float, default=0.97)
    parser.add_argument("--events", nargs="*", default=[], metavar="WORD=DATE")
    parser.add_argument("--shuffle", action="store_true", help="deal the texts to random days")
    parser.add_argument("--days", type=int, nargs=2, default=(0, None), metavar=("FIRST", "END"))
    parser.add_argument("--refit-every", type=int, default=30, metavar="DAYS")
    parser.add_argument("--verbose", action="store_true", help="print each new topic")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopicWarning)

    table = pd.read_parquet(arguments.corpus, columns=["text", "date"])
    if arguments.shuffle:
        table["text"] = np.random.default_rng(0).permutation(table["text"])
    grouped = table.groupby(pd.to_datetime(table["date"]).dt.normalize())["text"]
    dates, days = zip(*list(grouped)[slice(*arguments.days)], strict=True)
    model = fit_topics(pd.concat(days[:WINDOW]), k=arguments.k)
    churns, seconds, refits, births = [], [], [], []
    for day in range(WINDOW, len(days)):
        before = model
        model, spent = timed(lambda: before.update(days[day], remember=arguments.remember))  # noqa: B023
        seconds.append(spent)
        recent = pd.concat(days[day - WINDOW : day])
        probes = recent.sample(min(PROBES, len(recent)), random_state=0)
        churns.append(np.mean(ids(model, probes) != ids(before, probes)))
        for topic in np.flatnonzero(np.isin(model.topic_ids, model.summary["new_topic_ids"])):
            births.append((dates[day], model.top_words(10)[topic]))
            if arguments.verbose:
                print(
                    f"  {dates[day]:%m-%d} {model.topic_ids[topic]}", ", ".join(births[-1][1][:6])
                )
        if (
            day - WINDOW
        ) % arguments.refit_every == arguments.refit_every - 1 and day + AHEAD < len(days):
            window = pd.concat(days[day - WINDOW + 1 : day + 1])
            _, spent = timed(lambda: fit_topics(window, k=arguments.k))  # noqa: B023
            refits.append(spent)
            coming = pd.concat(days[day + 1 : day + 1 + AHEAD])
            found = on_shared_words(model, window, coming, arguments.k)
            print(
                f"{dates[day]:%Y-%m-%d}  k {model.k}  words {len(model.vocabulary):,}  perplexity "
                f"{found.perplexity:,.0f} against {found.other_perplexity:,.0f} for a fresh fit "
                f"({found.perplexity / found.other_perplexity - 1:+.1%})",
                flush=True,
            )
    print(f"churn overnight: mean {np.mean(churns):.1%}, most {np.max(churns):.1%}")
    print(f"new topics: {len(births)} in {len(churns)} days")
    if refits:
        update, refit = np.mean(seconds), np.mean(refits)
        print(f"CPU seconds: update {update:.2f}, fresh fit {refit:.2f} ({update / refit:.0%})")
    for event in arguments.events:
        word, date = event.split("=")
        found = [when for when, top in births if word.lower() in " ".join(top[:5]).lower().split()]
        gaps = [(when - pd.Timestamp(date)).days for when in found]
        print(f"{word}: new topics at {gaps or 'no'} days from {date}")


if __name__ == "__main__":
    main()
