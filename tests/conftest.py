import os
import sys

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
# No JVM here lives long enough to repay its optimising compiler, which would take a whole core.
os.environ.setdefault(
    "SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC"
)
# A file that uses another's slow fits runs in the same worker.
SHARING_FIXTURES = {"test_tree": "test_many"}


def pytest_addoption(parser):
    parser.addoption(
        "--connect",
        action="store_true",
        help="run only the tests that are marked `connect`, with a Spark Connect session",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "connect: also run under Spark Connect, by --connect")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        # With two workers, one has all the JVMs. A file stays together, for its fixtures.
        group = "spark" if item.get_closest_marker("spark") else item.path.stem
        item.add_marker(pytest.mark.xdist_group(SHARING_FIXTURES.get(group, group)))
    if config.getoption("--connect"):
        items[:] = [item for item in items if item.get_closest_marker("connect")]


@pytest.fixture(scope="session", autouse=True)
def _summaries_kept_apart(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def viewfs_folder(tmp_path_factory):
    """The local folder behind viewfs://test/data, a URI that only Hadoop can open."""
    return tmp_path_factory.mktemp("viewfs")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory, viewfs_folder):
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = SparkSession.builder
    if request.config.getoption("--connect"):
        builder = builder.remote("local[2]").config(
            "spark.connect.grpc.binding.address", "127.0.0.1"
        )
    else:
        builder = (
            builder.master("local[2]")
            .config("spark.python.daemon.module", "tests.warm_daemon")
            .config("spark.executorEnv.PYTHONPATH", str(request.config.rootpath))
        )
    session = (
        builder.config("spark.driver.memory", "2g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.hadoop.fs.viewfs.mounttable.test.link./data", viewfs_folder.as_uri())
        .getOrCreate()
    )
    SparkContext.getOrCreate().setLogLevel("OFF")
    yield session
    session.stop()
