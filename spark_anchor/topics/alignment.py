"""Carry the numbers, ids and names of topics from earlier models to a new one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spark_anchor.topics.captioning import forget_captions
from spark_anchor.topics.changes import compare_topics
from spark_anchor.topics.model import Model
from spark_anchor.topics.similarity import match_topics
from spark_anchor.topics.topics import NO_ID

_DECREED = 3  # This similarity outweighs any two real ones.


def align_model(model: Model, earlier: Sequence[Model]) -> Model:
    """Match each of `earlier` in turn with the topics that have no match yet.

    The rest get the free numbers, and ids that none of `earlier` or their forerunners has used.
    """
    k = model.k
    names = list(model.topics.names)
    ids = np.full(k, NO_ID)
    numbers = np.full(k, -1)
    similarities: list[float | None] = [None] * k
    for other in earlier:
        similarity = compare_topics(model, other)
        for new, old in match_topics(_weigh_matches(similarity, model, other, ids)):
            ids[new] = other.topic_ids[old]
            similarities[new] = round(float(similarity[new, old]), 3)
            if names[new] is None and other.topics.names[old] not in names:
                names[new] = other.topics.names[old]
            if old < k and old not in numbers:
                numbers[new] = old
    first_id = max(other.topics.next_id for other in earlier)
    new_ids = first_id + np.arange(np.count_nonzero(ids == NO_ID))
    ids[ids == NO_ID] = new_ids
    numbers[numbers < 0] = np.setdiff1d(np.arange(k), numbers)

    order = np.argsort(numbers)
    summary = model.summary | {
        "similarities": [similarities[topic] for topic in order],
        "new_topic_ids": new_ids.tolist(),
        "vanished_topic_ids": np.setdiff1d(earlier[0].topic_ids, ids).tolist(),
    }
    if "stability" in summary:
        summary["stability"] = [summary["stability"][topic] for topic in order]
    captions = {key: name for other in reversed(earlier) for key, name in other.captions.items()}
    topics = replace(
        model.topics.pin(),
        ids=ids,
        names=names,
        captions=forget_captions(captions, set().union(*captions).difference(ids.tolist())),
        next_id=first_id + len(new_ids),
    )
    return replace(model, topics=topics.select(order), summary=summary)


def _weigh_matches(
    similarity: np.ndarray, model: Model, other: Model, ids: np.ndarray
) -> np.ndarray:
    """Favour topics that were seeded under one name, and rule out those that have a match."""
    weights = similarity.copy()
    for topic, name in enumerate(model.topics.names):
        if name and name in other.topics.names:
            weights[topic, other.topics.names.index(name)] = _DECREED
    weights[ids != NO_ID] = 0
    weights[:, np.isin(other.topic_ids, ids)] = 0
    return weights
