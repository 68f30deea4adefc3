"""What is new, gone and drifted between two models."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from spark_anchor.infer.tables import inner_products
from spark_anchor.learn.alignment import DRIFTED, matches, profiles

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_RISING_WORDS, _LEAST_RISE = 5, 1.2
_RELATED = 0.7  # share of the pairs by words that must be pairs by id too
_SCHEMA = pa.schema(
    {
        "topic": pa.int32(),
        "topicId": pa.int32(),
        "name": pa.string(),
        "status": pa.string(),
        "similarity": pa.float64(),
        "prevalenceThen": pa.float64(),
        "prevalenceNow": pa.float64(),
        "risingWords": pa.list_(pa.string()),
        "earlierTopicId": pa.int32(),
    }
)


def shared_words(model: "TopicModel", other: "TopicModel") -> tuple[np.ndarray, np.ndarray]:
    """The words that both have, however each spells them: by number in each."""
    places = other._tokenizer.places(model.vocabulary, other.vocabulary).copy()
    back = model._tokenizer.places(other.vocabulary, model.vocabulary)
    lone = np.flatnonzero(back >= 0)[::-1]
    lone = lone[places[back[lone]] < 0]  # only this model knows that they are one word
    places[back[lone]] = lone
    shared = np.flatnonzero(places >= 0)
    return shared, places[shared]


def similarities(model: "TopicModel", other: "TopicModel") -> np.ndarray:
    """(model.k, other.k), from 0 for unrelated topics to 1 for equal ones."""
    ours, theirs = shared_words(model, other)
    found = profiles(model._topic_word)[:, ours], profiles(other._topic_word)[:, theirs]
    return inner_products(*found).clip(0, 1)


def changes_between(model: "TopicModel", earlier: "TopicModel") -> pa.Table:
    similarity, (ours, theirs) = similarities(model, earlier), shared_words(model, earlier)
    pairs, names = _pairs(model, earlier, similarity), model.topic_names
    rows: list[tuple] = []
    then, overall = np.zeros(len(model.vocabulary)), earlier.prevalence @ earlier._topic_word
    for topic, now in enumerate(model._topic_word):
        old = pairs.get(topic)
        then[ours] = (overall if old is None else earlier._topic_word[old])[theirs]
        risen = np.flatnonzero(now > _LEAST_RISE * (then + 1e-5))
        gains = now[risen] * np.log(now[risen] / (then[risen] + 1e-5))
        best = np.argsort(-gains, kind="stable")[:_RISING_WORDS]
        alike = similarity[topic].max() if old is None else similarity[topic, old]
        rows.append(
            (
                topic,
                model.topic_ids[topic],
                names[topic],
                "new" if old is None else "drifted" if alike < DRIFTED else "same",
                alike,
                0.0 if old is None else earlier.prevalence[old],
                model.prevalence[topic],
                [model.vocabulary[word] for word in risen[best[gains[best] > 1e-4]]],
                None if old is None else earlier.topic_ids[old],
            )
        )
    old_names = earlier.topic_names
    for old in sorted(set(range(earlier.k)) - set(pairs.values())):
        number, name = earlier.topic_ids[old], old_names[old]
        alike, prevalence = similarity[:, old].max(), earlier.prevalence[old]
        rows.append((None, number, name, "gone", alike, prevalence, 0.0, [], number))
    return pa.table([list(column) for column in zip(*rows, strict=True)], schema=_SCHEMA)


def _pairs(model: "TopicModel", earlier: "TopicModel", similarity: np.ndarray) -> dict[int, int]:
    """By id, if one model comes from the other. Else their ids mean nothing, and words decide."""
    number = {topic_id: old for old, topic_id in enumerate(earlier.topic_ids.tolist())}
    ids = enumerate(model.topic_ids.tolist())
    by_id = {topic: number[topic_id] for topic, topic_id in ids if topic_id in number}
    by_words = dict(matches(similarity))
    agreeing = sum(by_words.get(topic) == old for topic, old in by_id.items())
    is_derived = any(one.edits or "new_topic_ids" in one.summary for one in (model, earlier))
    return by_id if is_derived and agreeing >= _RELATED * len(by_words) > 0 else by_words
