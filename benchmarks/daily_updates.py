"""Update a model a day at a time, beside fresh fits of the last 30 days.

python benchmarks/daily_updates.py CORPUS.parquet [--events georgia=2008-08-08 ...] [--verbose]
python benchmarks/daily_updates.py CORPUS.parquet --planted OTHER.parquet LABEL
python benchmarks/daily_updates.py CORPUS.parquet --size-after 1000

The corpus needs the columns `text` and `date`, and OTHER the columns `text` and `label`.
"""

import argparse
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spark_anchor import TopicModel, TopicWarning, fit_topics
from spark_anchor.infer.comparison import compare_models

WINDOW = 30  # days of the first fit, and of each refit
AHEAD = 3  # days on which perplexity is measured
PROBES = 5000
NAMING_DAY = 45
NAMED = 10
EVENT_DAYS = 21  # A topic that is born so soon after an event, with its word, is about it.


@dataclass
class Birth:
    """A new topic."""

    topic_id: int
    date: pd.Timestamp
    words: list[str]
    retired: pd.Timestamp | None = None


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def label(model: TopicModel, texts: pd.Series) -> np.ndarray:
    return model.label(texts)["topicId"].fillna(-1).to_numpy(int)


def infer_ids(model: TopicModel, texts: pd.Series) -> np.ndarray:
    return model.infer(texts)["topicId"].fill_null(-1).to_numpy()


def measure_size(model: TopicModel) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        return sum(file.stat().st_size for file in Path(folder).rglob("*.*")) / 1e6


def compare_with_refit(model: TopicModel, fresh: TopicModel, coming: pd.Series) -> float:
    """Return the ratio of the perplexities, as `evaluate --against` measures them."""
    found = compare_models(model, model.evaluate(coming), fresh, lambda m: m.evaluate(coming), 0)
    return found.perplexity / found.other_perplexity


def measure_subjects(model: TopicModel, subjects: dict, texts: pd.Series) -> dict:
    """Return each topic's rows a day, and the share that has one of its first five words."""
    ids = label(model, texts)
    found = {}
    for topic_id, words in subjects.items():
        rows = texts[ids == topic_id].str.lower()
        has_word = np.any([rows.str.contains(word.lower(), regex=False) for word in words], axis=0)
        found[topic_id] = f"{len(rows) / 7:6.1f} a day, {has_word.sum() / max(len(rows), 1):4.0%}"
    return found


def follow_days(dates, days, arguments) -> None:
    model = fit_topics(pd.concat(days[:WINDOW]), k=arguments.k)
    churns, seconds, refits, births, subjects, at_naming = [], [], [], [], {}, {}
    warned = 0
    for day in range(WINDOW, len(days)):
        if day == NAMING_DAY:  # the five latest topics, and five of the first fit's
            chosen = [*range(0, arguments.k, 2 * arguments.k // NAMED), *range(-NAMED // 2, 0)]
            subjects = {model.topic_ids[topic]: model.top_words(5)[topic] for topic in chosen}
            at_naming = measure_subjects(model, subjects, pd.concat(days[day - 7 : day]))
            model = model.rename_topics({topic % model.k: f"Named {topic}" for topic in chosen})
        before = model
        model, spent = timed(before.update, days[day], remember=arguments.remember)
        seconds.append(spent)
        warned += len(model.summary["warnings"])
        recent = pd.concat(days[day - WINDOW : day])
        probes = recent.sample(min(PROBES, len(recent)), random_state=0)
        churns.append(np.mean(infer_ids(model, probes) != infer_ids(before, probes)))

        for birth in births:
            if birth.topic_id in model.summary["vanished_topic_ids"] and not birth.retired:
                birth.retired = dates[day]
        born = model.summary["new_topic_ids"] + model.summary["returned_topic_ids"]
        for topic in np.flatnonzero(np.isin(model.topic_ids, born)):
            births.append(Birth(model.topic_ids[topic], dates[day], model.top_words(6)[topic]))
            if arguments.verbose:
                print(f"  {dates[day]:%m-%d} {model.topic_ids[topic]}", ", ".join(births[-1].words))
        if arguments.verbose:
            for warning in model.summary["warnings"]:
                print(f"  {dates[day]:%m-%d} warning: {warning[:60]}")

        if (day + 1 - WINDOW) % arguments.refit_every == 0 and day + AHEAD < len(days):
            window = pd.concat(days[day - WINDOW + 1 : day + 1])
            fresh, spent = timed(fit_topics, window, k=arguments.k)
            refits.append(spent)
            ratio = compare_with_refit(model, fresh, pd.concat(days[day + 1 : day + 1 + AHEAD]))
            print(
                f"{dates[day]:%Y-%m-%d}  k {model.k}  words {len(model.vocabulary):,}  "
                f"{measure_size(model):.1f} MB  perplexity {ratio - 1:+.1%} against a fresh fit",
                flush=True,
            )

    print(f"churn overnight: mean {np.mean(churns):.1%}, most {np.max(churns):.1%}")
    brief = sum(bool(each.retired and (each.retired - each.date).days <= 3) for each in births)
    print(f"new topics: {len(births)} in {len(churns)} days; {brief} retired within three days")
    print(f"warnings: {warned}")
    if refits:
        update, refit = np.mean(seconds), np.mean(refits)
        print(f"CPU seconds: update {update:.2f}, fresh fit {refit:.2f} ({update / refit:.0%})")
    for event in arguments.events:
        word, date = event.split("=")
        own = [each for each in births if word.lower() in " ".join(each.words).lower().split()]
        gaps = [(each.date - pd.Timestamp(date)).days for each in own]
        gaps = [gap for gap in gaps if abs(gap) <= EVENT_DAYS]
        print(f"{word}: new topics at {gaps or 'no'} days from {date}")
    at_end = measure_subjects(model, subjects, pd.concat(days[-21:-14]))
    for topic_id, words in subjects.items():
        print(f"named: {at_naming[topic_id]}; at the end {at_end[topic_id]}  {', '.join(words)}")


def plant_subject(days, arguments) -> None:
    """Give 25 updates of 100 rows, of which 6 are from another corpus."""
    other, wanted = arguments.planted
    table = pd.read_parquet(other)
    planted = table["text"][table["label"].astype(str) == wanted]
    model = fit_topics(pd.concat(days[:WINDOW]), k=arguments.k)
    usual = pd.concat(days[WINDOW : WINDOW + AHEAD]).sample(frac=1, random_state=0)
    for number in range(25):
        rows = [*usual[94 * number : 94 * (number + 1)], *planted[6 * number : 6 * (number + 1)]]
        model = model.update(rows, remember=arguments.remember)
        for topic in np.flatnonzero(np.isin(model.topic_ids, model.summary["new_topic_ids"])):
            print(f"update {number + 1}:", ", ".join(model.top_words(6)[topic]))
    ids = label(model, planted[150:450])
    best = pd.Series(ids[ids >= 0]).mode()[0]
    print(f"{np.mean(ids == best):.0%} of its further rows get topic {best}")


def follow_size(days, arguments) -> None:
    """Cut the days into so many updates, which remember as many rows as 30 of them have."""
    texts = pd.concat(days)
    edges = np.linspace(0, len(texts), arguments.size_after + WINDOW + 1).astype(int)
    model = fit_topics(texts[: edges[WINDOW]], k=arguments.k)
    for number, (start, end) in enumerate(zip(edges[WINDOW:], edges[WINDOW + 1 :], strict=False)):
        model = model.update(texts[start:end], remember=arguments.remember)
        if (number + 1) % (arguments.size_after // 10) == 0:
            print(f"update {number + 1}: {measure_size(model):.2f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--remember", type=float, default=0.97)
    parser.add_argument("--events", nargs="*", default=[], metavar="WORD=DATE")
    parser.add_argument("--shuffle", action="store_true", help="deal the texts to random days")
    parser.add_argument("--days", type=int, nargs=2, default=(0, None), metavar=("FIRST", "END"))
    parser.add_argument("--refit-every", type=int, default=30, metavar="DAYS")
    parser.add_argument("--planted", nargs=2, metavar=("OTHER", "LABEL"))
    parser.add_argument("--size-after", type=int, metavar="UPDATES")
    parser.add_argument("--verbose", action="store_true", help="print each new topic")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", TopicWarning)

    table = pd.read_parquet(arguments.corpus, columns=["text", "date"])
    if arguments.shuffle:
        table["text"] = np.random.default_rng(0).permutation(table["text"])
    grouped = table.groupby(pd.to_datetime(table["date"]).dt.normalize())["text"]
    dates, days = zip(*list(grouped)[slice(*arguments.days)], strict=True)
    if arguments.planted:
        plant_subject(days, arguments)
    elif arguments.size_after:
        follow_size(days, arguments)
    else:
        follow_days(dates, days, arguments)


if __name__ == "__main__":
    main()
