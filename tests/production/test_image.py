"""The image, with Compose's own commands. They share this machine's loopback, on free ports."""

import json
import os
import shutil
import subprocess
import uuid
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest

from spark_anchor import TopicModel
from tests.planted import plant
from tests.production.compose import ROOT, Container, Stack

pytestmark = [pytest.mark.slow, pytest.mark.spark, pytest.mark.image]
DAY = "2026-01-31"


class Docker:
    def build(self, arguments):
        subprocess.run(["docker", "build", *arguments], check=True)

    def prepare(self, image, options, cleanup):
        """Return the words that go before a command, to run it in a new container."""
        name = uuid.uuid4().hex
        cleanup.callback(subprocess.run, ["docker", "rm", "--force", name], capture_output=True)
        return ["docker", "run", "--init", "--network=host", f"--name={name}", *options, image]


class Buildah:
    """With no engine. Its containers are chroots, which keep the image's user and variables."""

    def build(self, arguments):
        subprocess.run(["buildah", "bud", "--isolation=chroot", "--layers", *arguments], check=True)

    def prepare(self, image, options, cleanup):
        name = subprocess.check_output(
            ["buildah", "from", "--pull-never", image], text=True
        ).strip()
        cleanup.callback(subprocess.run, ["buildah", "rm", name], capture_output=True)
        return ["buildah", "run", "--isolation=chroot", *options, name, "--"]


@pytest.fixture(scope="module")
def engine():
    has_docker = (
        shutil.which("docker")
        and not subprocess.run(["docker", "info"], capture_output=True).returncode
    )
    if not (has_docker or shutil.which("buildah")):
        pytest.fail("This needs a Docker engine, or buildah.")
    engine = Docker() if has_docker else Buildah()
    base = [f"--build-arg=BASE={os.environ['BASE']}"] if os.environ.get("BASE") else []
    for target in "spark", "airflow":
        engine.build([*base, f"--target={target}", f"--tag=spark-anchor-test:{target}", str(ROOT)])
    return engine


@pytest.fixture(scope="module")
def stack(engine, tmp_path_factory):
    class InImage(Container):
        """Paths are the image's own here."""

        def __init__(self, service, home, shared):
            super().__init__(service, home, {"7077": shared["7077"]})
            del self._places["/home/spark"]
            given = {name: self.here(value) for name, value in service["environment"].items()}
            given |= {"SPARK_LOCAL_IP": "127.0.0.1", "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1"}
            options = [f"--env={name}={value}" for name, value in given.items()]
            options += [f"--volume={shared[path]}:{path}" for path in ("/corpus", "/output")]
            # Executors of one address read each other's shuffle files from the disk.
            options += [f"--volume={scratch}:/tmp"]
            image = f"spark-anchor-test:{service['build']['target']}"
            self.prefix = engine.prepare(image, options, cleanup)
            self.environment = os.environ

    scratch = tmp_path_factory.mktemp("scratch")
    scratch.chmod(0o1777)
    with ExitStack() as cleanup:
        stack = Stack(tmp_path_factory.mktemp("image"), InImage)
        stack.output.chmod(0o777)  # The services run as user 1000.
        cleanup.callback(stack.down)
        stack.up("master")
        stack.up("worker")
        yield stack


def test_the_job_service_fits_the_demo_and_compiles_nothing(stack):
    printed = stack.run("job")
    assert "Constitution" in printed and "Compiling" not in printed
    assert len(pq.read_table(stack.output / "demo" / "mixtures.parquet")) > 20_000
    (summary,) = stack.output.glob("state/spark-anchor/runs/*.json")
    assert json.loads(summary.read_text())["spark"]["executors"] == 2


def test_the_dag_publishes_a_day_and_holds_executors_only_to_read_it(stack):
    (stack.corpus / DAY).mkdir()
    texts = plant(k=20, size=1500, documents=4000).texts
    (stack.corpus / DAY / "texts.csv").write_text("\n".join(["text", *texts]))
    stack.run(
        "airflow", "bash", "-c", f"airflow db migrate && airflow dags test daily_topics {DAY}"
    )
    daily = stack.output / "daily"
    assert TopicModel.load(daily / "models" / "latest").k == 20
    assert len(pq.read_table(daily / "mixtures" / f"day={DAY}")) == 4000
    summaries = {path.stem: json.loads(path.read_text()) for path in daily.glob("summaries/*/*")}
    idle = {task for task, summary in summaries.items() if not summary["spark"]["executors"]}
    assert idle == {"merge", "fit", "topics"} < set(summaries)
