"""Carry the numbers, ids and names of topics from earlier models to a new one."""

from collections.abc import Sequence

import numpy as np

from spark_anchor.learn.alignment import matches
from spark_anchor.model.changes import similarities
from spark_anchor.model.topic_model import TopicModel


def aligned(model: TopicModel, earlier: Sequence[TopicModel]) -> TopicModel:
    """Each of `earlier` in turn is matched with the topics that have no match yet.

    The rest get the free numbers, and ids that none of `earlier` or their forerunners has used.
    """
    k, names = model.k, list(model._names)
    ids, numbers = np.full(k, -1), np.full(k, -1)
    found: list[float | None] = [None] * k
    for other in earlier:
        alike = similarities(model, other)
        similarity = _decreed(alike.copy(), model, other)
        similarity[ids >= 0] = similarity[:, np.isin(other.topic_ids, ids)] = 0
        for new, old in matches(similarity):
            ids[new], found[new] = other.topic_ids[old], round(float(alike[new, old]), 3)
            if names[new] is None and other._names[old] not in names:
                names[new] = other._names[old]
            if old < k and old not in numbers:
                numbers[new] = old
    first = max(other._next_topic_id for other in earlier)
    new_ids = first + np.arange(np.count_nonzero(ids < 0))
    ids[ids < 0] = new_ids
    numbers[numbers < 0] = np.setdiff1d(np.arange(k), numbers)
    order, topics = np.argsort(numbers), model._topic_word
    changes = {
        "similarities": [found[topic] for topic in order],
        "new_topic_ids": new_ids.tolist(),
        "vanished_topic_ids": np.setdiff1d(earlier[0].topic_ids, ids).tolist(),
    }
    if "stability" in model.summary:
        changes["stability"] = [model.summary["stability"][topic] for topic in order]
    return model._with(
        topic_word=topics.take(order) if model._is_sparse else np.asfortranarray(topics[order]),
        alpha=model.alpha[order],
        anchors=[model.anchors[topic] for topic in order],
        prevalence=model.prevalence[order],
        topic_correlations=model._correlations[order][:, order],
        topic_ids=ids[order],
        summary=model.summary | changes,
        _names=[names[topic] for topic in order],
        _counts=None if model._counts is None else model._counts[:, order],
        _next_topic_id=first + len(new_ids),
    )


def _decreed(similarity: np.ndarray, model: TopicModel, other: TopicModel) -> np.ndarray:
    for topic, name in enumerate(model._names):
        if name and name in other._names:  # seeded under the same name, so the same by decree
            similarity[topic, other._names.index(name)] = 3
    return similarity
