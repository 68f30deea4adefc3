import pytest

from spark_anchor import AnchorLDA, InputError, TopicWarning
from spark_anchor.dataset.base import Needs
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.sketch.memory import estimate_memory
from spark_anchor.spark import memory

GB = 2**30


def test_only_an_unrefined_fit_or_a_stored_sketch_brings_every_row_to_the_driver():
    refined = estimate_memory(FitSettings(k=10), 10**6)
    for whole in (FitSettings(k=10, refine_passes=0), SketchSettings()):
        assert estimate_memory(whole, 10**6).driver > 4 * 10**6 * 1024 > 4 * refined.driver
    larger, smaller = (
        estimate_memory(FitSettings(k=10, task_memory=m), 10**6) for m in (1000, 200)
    )
    assert larger.task - smaller.task == 800 * 10**6


@pytest.mark.parametrize(
    ("properties", "rooms"),
    [
        ({"master": "yarn"}, [384 << 20]),
        ({"master": "k8s://host", "executor.memory": "10G"}, [4 * GB]),
        ({"executor.memoryOverhead": "2048", "executor.pyspark.memory": "1gb"}, [3 * GB]),
        ({"submit.deployMode": "cluster", "driver.memoryOverhead": "5g"}, [384 << 20, 5 * GB]),
    ],
)
def test_room_in_a_container_follows_sparks_rules(properties, rooms):
    setting = {"executor.cores": "4", "task.cpus": "2", **properties}.get
    demands = list(memory.container_demands(setting, Needs(driver=5 * GB, task=GB)))
    assert [demand.room for demand in demands] == rooms
    assert demands[0].needed == 2 * GB
    assert "spark.executor.memoryOverhead to 3g" in demands[0].fix


def test_a_shortfall_is_a_warning_and_a_hopeless_one_an_error(spark, monkeypatch):
    monkeypatch.setattr(memory, "measure_machine_memory", lambda: GB)
    with pytest.warns(
        TopicWarning, match=r"the driver and 2 tasks need about 1\.\d GB.*local\[N\]"
    ):
        memory.check_memory(spark, estimate_memory(FitSettings(k=10), 5000), 5000)
    frame = spark.createDataFrame([("apple pear",), ("pear plum",)], "text string")
    with pytest.raises(
        InputError, match=r"driver needs about 1\d\d\.\d GB.*`vocabSize`, `dimensions`"
    ):
        AnchorLDA(k=2, inputCol="text", projection="striped", dimensions=60_000).fit(frame)
