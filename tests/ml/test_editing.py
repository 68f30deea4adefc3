import numpy as np
import pytest

from spark_anchor import AnchorLDA, AnchorLDAModel, InputError
from tests.planted import Subjects, assert_same_topics

pytestmark = [pytest.mark.connect, pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")]


def test_executors_give_what_threads_give(spark, tmp_path):
    subjects = Subjects(8)
    texts, day = subjects.texts(range(4), 1000), subjects.texts([0, 1, 4], 300)
    frame, news = (
        spark.createDataFrame([(t,) for t in each], "body string") for each in (texts, day)
    )
    model = AnchorLDA(k=4, inputCol="body").fit(frame)
    local = model.topicModel
    assert local.summary["topics_per_document"] == "one"

    added = model.addTopic(subjects.words(4)[0], news, "Mine")
    assert_same_topics(added.topicModel, local.add_topic(subjects.words(4)[0], day, "Mine"))
    assert (added.getK(), model.getK()) == (5, 4)
    assert [row.status for row in added.changes(model).collect()] == ["same"] * 4 + ["new"]
    parted = model.mergeTopics([0, 1]).splitTopic(0, frame)
    assert_same_topics(parted.topicModel, local.merge_topics([0, 1]).split_topic(0, texts))

    model.dropTopics([0]).dropWords(local.anchors[1]).save(str(tmp_path / "model"))
    loaded = AnchorLDAModel.load(str(tmp_path / "model"))
    labels = [row.label for row in loaded.label(news).collect()]
    assert labels == loaded.topicModel.label(day)["label"].tolist() and None in labels
    broad = model.coarsen(2).setTopShares(1).transform(news).select("topShares").collect()
    expected = local.coarsen(2).infer(day, top_shares=1)["topShares"].to_pylist()
    np.testing.assert_allclose([row.topShares for row in broad], expected)
    with pytest.raises(InputError, match="`newTopics` must be"):
        loaded.update(news, newTopics=-1)
