"""Each kind of inference gives on Spark exactly what it gives without it."""

import pytest

from spark_anchor import AnchorLDAModel, TopicModel

TOPICS = TopicModel.from_topics(
    [[5, 4, 1, 0, 0, 0], [0, 0, 1, 5, 4, 0], [1, 1, 1, 1, 0, 1]],
    ["cat", "dog", "food", "tax", "vote", "rain"],
    [0.2, 0.3, 0.5],
)
TEXTS = ["cat dog cat food", None, "tax vote zebra", "cat vote rain", "cat dog cat food", "dog tax"]
REQUESTS = {
    "map": {"inference": "map", "epsilon": 1e-4},
    "assign": {"inference": "assign", "max_topics": 1},  # which cannot cover the fourth text
    "sample": {"inference": "sample", "samples": 3, "seed": 7},
}


@pytest.fixture(scope="module")
def documents(spark):
    rows = spark.sparkContext.parallelize(list(enumerate(TEXTS)), 2)
    return spark.createDataFrame(rows, "id int, text string")


@pytest.mark.parametrize("kind", REQUESTS)
def test_udf(documents, kind):
    expected = TOPICS.infer(TEXTS, **REQUESTS[kind]).to_pylist()
    udf = AnchorLDAModel(TOPICS).udf(**REQUESTS[kind])
    rows = documents.select(udf("text").alias("answer")).collect()
    assert [row.answer.asDict(recursive=True) for row in rows] == expected


def test_transform_takes_the_options_as_params(documents):
    expected = TOPICS.infer(TEXTS, **REQUESTS["assign"]).to_pylist()
    model = AnchorLDAModel(TOPICS, inputCol="text", inference="assign", maxTopics=1)
    rows = [row.asDict(recursive=True) for row in model.transform(documents).collect()]
    assert expected[3]["objective"] is None
    for row, wanted in zip(rows, expected, strict=True):
        row["topicDistribution"] = row["topicDistribution"].toArray().tolist()
        assert {name: row[name] for name in wanted} == wanted
