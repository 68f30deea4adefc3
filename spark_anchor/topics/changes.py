"""What is new, gone and drifted between two models."""

import numpy as np
import pyarrow as pa

from spark_anchor.topics.model import Model
from spark_anchor.topics.similarity import match_topics
from spark_anchor.topics.tables import multiply_rows
from spark_anchor.tuning import answers as tuning

_RISING_WORDS = 5
_FAINT = 1e-5  # This probability is added to the earlier one, so that a new word's rise is finite.
_LEAST_GAIN = 1e-4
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


def find_shared_words(model: Model, other: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the words that both models have, however each spells them, by number in each."""
    places = other.reader.tokenizer.locate(model.vocabulary, other.vocabulary).copy()
    back = model.reader.tokenizer.locate(other.vocabulary, model.vocabulary)
    lone = np.flatnonzero(back >= 0)[::-1]
    lone = lone[places[back[lone]] < 0]  # Only `model` knows that these are forms of its words.
    places[back[lone]] = lone
    shared = np.flatnonzero(places >= 0)
    return shared, places[shared]


def compare_topics(model: Model, other: Model) -> np.ndarray:
    """Return (model.k, other.k), from 0 for unrelated topics to 1 for equal ones."""
    ours, theirs = find_shared_words(model, other)
    our_profiles = model.topics.probabilities.make_profiles()[:, ours]
    their_profiles = other.topics.probabilities.make_profiles()[:, theirs]
    return multiply_rows(our_profiles, their_profiles).clip(0, 1)


def list_changes(model: Model, earlier: Model) -> pa.Table:
    """Return a row for each topic of `model`, and then one for each that only `earlier` has."""
    similarity = compare_topics(model, earlier)
    pairs = _pair_topics(model, earlier, similarity)
    ours, theirs = find_shared_words(model, earlier)
    old_probabilities = earlier.topics.probabilities
    old_corpus = old_probabilities.mix(earlier.prevalence)
    then = np.zeros(len(model.vocabulary))
    shares_then = _measure_earlier_shares(model, earlier, pairs)
    rows = []
    for topic, name in enumerate(model.topic_names):
        row = {"topic": topic, "topicId": model.topic_ids[topic], "name": name}
        if (old := pairs.get(topic)) is None:
            then[ours] = old_corpus[theirs]
            row |= {"status": "new", "similarity": similarity[topic].max(), "prevalenceThen": 0.0}
        else:
            then[ours] = old_probabilities.get_topic(old, theirs)
            row["status"] = "drifted" if similarity[topic, old] < tuning.DRIFTED else "same"
            row["similarity"] = similarity[topic, old]
            row["prevalenceThen"] = shares_then[old]
            row["earlierTopicId"] = earlier.topic_ids[old]
        rising = _find_rising_words(model.topics.probabilities.get_topic(topic), then)
        row["risingWords"] = [model.vocabulary[word] for word in rising]
        rows.append(row | {"prevalenceNow": model.prevalence[topic]})
    old_names = earlier.topic_names
    for old in sorted(set(range(earlier.k)) - set(pairs.values())):
        rows.append(
            {
                "topicId": earlier.topic_ids[old],
                "name": old_names[old],
                "status": "gone",
                "similarity": similarity[:, old].max(),
                "prevalenceThen": earlier.prevalence[old],
                "prevalenceNow": 0.0,
                "risingWords": [],
                "earlierTopicId": earlier.topic_ids[old],
            }
        )
    return pa.Table.from_pylist(rows, _SCHEMA)


def _measure_earlier_shares(model: Model, earlier: Model, pairs: dict[int, int]) -> np.ndarray:
    """Return the earlier prevalence among the topics that are still shown.

    A drop takes a topic's text out of the whole, which is no rise of the other topics.
    """
    dropped = model.topics.dropped
    is_dropped = np.isin(earlier.topic_ids, dropped.ids if dropped else [])
    is_dropped[list(pairs.values())] = False
    if not is_dropped.any():
        return earlier.prevalence
    return earlier.prevalence / max(earlier.prevalence[~is_dropped].sum(), 1e-12)


def _find_rising_words(now: np.ndarray, then: np.ndarray) -> np.ndarray:
    """Return the words that add most to the divergence of a topic from its earlier self."""
    risen = np.flatnonzero(now > tuning.RISING_RATIO * (then + _FAINT))
    gains = now[risen] * np.log(now[risen] / (then[risen] + _FAINT))
    best = np.argsort(-gains, kind="stable")[:_RISING_WORDS]
    return risen[best[gains[best] > _LEAST_GAIN]]


def _pair_topics(model: Model, earlier: Model, similarity: np.ndarray) -> dict[int, int]:
    """Pair by id, if one model comes from the other. Else ids mean nothing, and words decide."""
    old_numbers = {topic_id: old for old, topic_id in enumerate(earlier.topic_ids.tolist())}
    by_id = {
        topic: old_numbers[topic_id]
        for topic, topic_id in enumerate(model.topic_ids.tolist())
        if topic_id in old_numbers
    }
    by_words = dict(match_topics(similarity))
    agreeing = sum(by_words.get(topic) == old for topic, old in by_id.items())
    is_derived = any(
        one.history.edits or "new_topic_ids" in one.summary for one in (model, earlier)
    )
    are_related = is_derived and agreeing >= tuning.RELATED_MODELS * len(by_words) > 0
    return by_id if are_related else by_words
