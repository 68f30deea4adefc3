"""A model's topics as words and as a table."""

import pyarrow as pa

from spark_anchor.settings.ranking import RankSettings
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import find_likeliest_words, rank_words


def list_top_words(model: Model, top: int) -> list[list[str]]:
    """Return each topic's likeliest terms."""
    ranked = find_likeliest_words(model.topics, top)
    return [[model.vocabulary[word] for word in words] for words in ranked]


def describe_topics(model: Model, settings: RankSettings) -> pa.Table:
    """Return a row for each topic, with MLlib's columns first, and last any `category`."""
    ranked = rank_words(model.topics, settings)
    probabilities = model.topics.probabilities
    junk = model.topic_junk
    table = pa.table(
        {
            "topic": pa.array(range(model.k), pa.int32()),
            "termIndices": pa.array(ranked, pa.list_(pa.int32())),
            "termWeights": [probabilities.get_topic(*pair) for pair in enumerate(ranked)],
            "terms": [[model.vocabulary[word] for word in words] for words in ranked],
            "anchor": pa.array(model.anchors, pa.string()),
            "name": model.topic_names,
            "prevalence": model.prevalence,
            "topicId": pa.array(model.topic_ids, pa.int32()),
            "junk": pa.array([flag and flag.kind for flag in junk], pa.string()),
            "junkReason": pa.array([flag and flag.reason for flag in junk], pa.string()),
        }
    )
    if model.topics.has_categories:
        return table.append_column("category", pa.array(model.topic_categories, pa.string()))
    return table
