from datetime import date

import pandas as pd
import pytest

from spark_anchor import TopicModel, fit_topics, update_each_batch
from tests.planted import Subjects

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")


@pytest.mark.slow
def test_a_stream_feeds_a_model_and_a_replayed_batch_counts_once(spark, tmp_path):
    subjects = Subjects(8)
    path = tmp_path / "model"
    fit_topics(subjects.texts(range(4), 1000), k=4).save(path)
    (tmp_path / "in").mkdir()

    def follow(name, texts):
        if texts:
            rows = pd.DataFrame({"body": texts, "day": date(2024, 3, 20)})
            rows.to_parquet(tmp_path / "in" / name)
        stream = spark.readStream.schema("body string, day date").parquet(str(tmp_path / "in"))
        writer = stream.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
        update = update_each_batch(path, "body", remember=0.9, timeCol="day")
        writer.foreachBatch(update).trigger(availableNow=True).start().awaitTermination()
        return TopicModel.load(path)

    first = follow("1.parquet", subjects.texts([0, 1, 4], 300))
    assert first.k == 5 and first.summary["documents"] == pytest.approx(1200, abs=10)

    # The query died after the model was saved, and before Spark recorded the batch as done.
    for commit in (tmp_path / "checkpoint" / "commits").iterdir():
        commit.unlink()
    saved = (path / "model.json").stat().st_mtime_ns
    follow("", [])
    assert (tmp_path / "checkpoint" / "commits" / "0").exists()
    assert (path / "model.json").stat().st_mtime_ns == saved

    assert follow("2.parquet", ["unheard words"]).summary == first.summary
    later = follow("3.parquet", subjects.texts([2], 100))
    assert later.summary["documents"] == pytest.approx(first.summary["documents"] + 100, abs=2)
