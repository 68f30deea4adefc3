"""A driver that stays up, and a Spark that keeps nothing."""

import os
import time

import psutil
import pytest
from pyspark.errors import AnalysisException

from spark_anchor import AnchorLDA, AnchorLDAModel, TopicModel, fit_topics
from spark_anchor.runtime.threads import thread_count
from spark_anchor.spark import shipping
from spark_anchor.spark.context import broadcast, spark_context
from tests.planted import assert_same_topics, plant

CORPUS = plant()


@pytest.fixture
def frame(spark):
    return spark.createDataFrame([(text,) for text in CORPUS.texts[:400]], "text string")


def files(spark):
    return set(os.listdir(spark.sparkContext._temp_dir))


@pytest.mark.slow
def test_a_model_is_sent_once_and_a_file_goes_only_when_nothing_needs_it(spark, frame, monkeypatch):
    monkeypatch.setattr(shipping, "MOST_FILES", 3)
    model = AnchorLDAModel(TopicModel.from_topics(CORPUS.topics, CORPUS.words), inputCol="text")
    waiting, before = model.transform(frame), files(spark)
    for _ in range(3):
        model.transform(frame)
    assert files(spark) <= before
    for number in range(shipping.REUSED):  # These take the place of the model among the recent.
        shipping.broadcasts_of(spark.sparkContext).reused(spark.sparkContext, number)
    for number in range(30):
        broadcast(spark, number)
    time.sleep(2)  # py4j lets go of the JVM's objects once a second
    for number in range(5):
        broadcast(spark, number)
    assert len(files(spark) - before) < 15
    assert waiting.where("topTopic >= 0").count() == 400


@pytest.mark.slow
def test_200_transforms_and_20_fits_leave_disk_and_memory_flat(spark, frame):
    def heap():
        spark._jvm.System.gc()
        runtime = spark._jvm.Runtime.getRuntime()
        return runtime.totalMemory() - runtime.freeMemory()

    seen, cached = [], set(spark.sparkContext._jsc.getPersistentRDDs())  # by other tests
    for seed in range(20):
        model = AnchorLDA(k=4, inputCol="text", refinePasses=1, seed=seed).fit(frame)
        for _ in range(10):
            model.transform(frame).select("topTopic").collect()  # a limit would end the workers
        seen.append((len(files(spark)), psutil.Process().memory_info().rss >> 20, heap() >> 20))
    print(seen)
    assert max(count for count, *_ in seen) < 25
    assert seen[-1][1] < seen[4][1] + 50 and seen[-1][2] < seen[4][2] + 150
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= cached


@pytest.mark.connect
def test_a_fit_works_where_nothing_may_be_kept(frame, monkeypatch):
    def refuse(*_):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported")

    for name in ("persist", "cache", "unpersist"):
        monkeypatch.setattr(type(frame), name, refuse)
    found = AnchorLDA(k=4, inputCol="text", refinePasses=1).fit(frame).topicModel
    assert_same_topics(found, fit_topics(CORPUS.texts[:400], k=4, refine_passes=1))


def test_the_drivers_threads_keep_to_its_cores(spark):
    settings = spark.sparkContext._conf
    try:
        settings.set("spark.driver.cores", "1")
        spark_context(spark)
        assert thread_count() == 1
    finally:
        settings._jconf.remove("spark.driver.cores")
        spark_context(spark)
