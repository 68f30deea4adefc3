from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.linalg import Vectors

from spark_anchor import AnchorLDAModel, InputError, TopicModel, report_topics
from spark_anchor.spark import dataset
from tests.planted import plant

CORPUS = plant(documents=300)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)
TEXTS = [*CORPUS.texts, None]
TIMES = [datetime(2020, 1, 1, 23) + timedelta(n) for n in range(len(TEXTS))]
GROUPS = [f"g{n % 70}" if n % 9 else None for n in range(len(TEXTS))]


@pytest.fixture
def frame(spark):
    rows = [(n, text, TIMES[n], (GROUPS[n],)) for n, text in enumerate(TEXTS)]
    return spark.createDataFrame(
        rows, "id int, text string, `a.b` timestamp, by struct<name:string>"
    )


@pytest.mark.connect
def test_sparks_report_equals_the_local_one(frame, monkeypatch):
    monkeypatch.setattr(dataset, "task_slots", lambda spark: 3)
    monkeypatch.setattr(dataset, "FAN_IN", 2)  # so that executors merge too
    found = AnchorLDAModel(MODEL).report(frame.repartition(3), timeCol="a.b", groupCol="by.name")
    expected = report_topics(MODEL, TEXTS, time_col=TIMES, group_col=GROUPS)
    for name in ("topics", "correlations", "over_time", "by_group"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
    columns = ["topic", "share", "id", "group", "text"]
    typical = (report.typical_documents[columns] for report in (found, expected))
    pd.testing.assert_frame_equal(*typical, rtol=1e-6)  # the shares come from float32 sums


def test_a_report_of_count_vectors(spark):
    rows = [(Vectors.dense(row),) for row in CORPUS.counts.toarray()]
    found = AnchorLDAModel(MODEL).report(spark.createDataFrame(rows, ["features"]))
    expected = report_topics(MODEL, CORPUS.counts)
    assert list(found.typical_documents.text) == list(expected.typical_documents.text)


@pytest.mark.connect
def test_similar_documents_are_those_of_the_local_engine(frame):
    model = AnchorLDAModel(MODEL)
    expected = MODEL.similar_documents(TEXTS, 7, top=1000)
    rows = model.similarDocuments(frame, TEXTS[7], top=1000).collect()
    assert [row.id for row in rows[:20]] == list(expected.row[:20])
    np.testing.assert_allclose([row.distance for row in rows], expected.distance, atol=1e-6)
    stored = model.transform(frame).drop("text")
    again = model.similarDocuments(stored, rows[0], top=3).collect()
    assert [row.id for row in again] == list(MODEL.similar_documents(MODEL.infer(TEXTS), 7, 3).row)


@pytest.mark.filterwarnings("ignore:The model does not know")
def test_words_names_and_bad_requests(frame):
    model = AnchorLDAModel(MODEL).renameTopics({2: "Navy"})
    assert model.describeTopics().collect()[2].name == "Navy" and "Navy" in model._repr_html_()
    assert model.topicsOfWords(CORPUS.words[2]).first().topicDistribution == [0, 0, 1, 0]
    with pytest.raises(InputError, match="no word that the model knows"):
        model.similarDocuments(frame, "unheard")
    with pytest.raises(InputError, match="'by' is of type struct"):
        model.report(frame, groupCol="by")
    with pytest.raises(InputError, match="'idd', which the input lacks"):
        model.report(frame, timeCol="idd")
