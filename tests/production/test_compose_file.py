"""What `docker-compose config` does not check, and only a build would show."""

import re

import pytest

from tests.production.compose import ROOT, read_services

pytestmark = pytest.mark.slow
DOCKERFILE = (ROOT / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def services():
    return read_services(WORKERS="5", CORPUS="/my/texts", WORKER_MEMORY="3g", DRIVER_MEMORY="5g")


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_every_service_sees_the_corpus_and_the_output_at_the_same_paths(services):
    for service in services.values():
        mounts = {(m["source"], m["target"], m.get("read_only")) for m in service["volumes"]}
        assert mounts >= {("/my/texts", "/corpus", True), ("output", "/output", None)}


def test_workers_scale(services):
    assert services["worker"]["deploy"]["replicas"] == 5
    assert not {"ports", "container_name"} & set(services["worker"])  # either allows only one


def test_up_starts_the_cluster_alone_and_every_server_has_a_health_check(services):
    assert {name for name in services if "profiles" not in services[name]} == {"master", "worker"}
    assert {name for name in services if "healthcheck" not in services[name]} == {"job"}


def test_every_service_has_a_stage_that_does_not_run_as_root(services):
    stages = dict(re.findall(r"^FROM \S+ AS (\w+)$(.*?)(?=^FROM|\Z)", DOCKERFILE, re.M | re.S))
    for service in services.values():
        assert service["build"]["context"] == str(ROOT)
        assert "user" not in service
        assert re.findall(r"^USER (\S+)", stages[service["build"]["target"]], re.M)[-1] == "1000"


def test_what_the_image_copies_is_in_the_build_context():
    lines = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.M)
    copied = {source.partition("/")[0] for line in lines for source in line.split()}
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / source).exists() for source in copied)


def test_the_code_is_copied_after_the_dependencies_are_installed():
    assert DOCKERFILE.rindex("--constraint") < DOCKERFILE.index("COPY README.md")
    assert DOCKERFILE.rindex("--requirement") < DOCKERFILE.index("COPY spark_anchor")


def test_the_memory_variables_reach_the_job_and_the_dag(services):
    assert {"--driver-memory=5g", "--executor-memory=3g"} <= set(services["job"]["entrypoint"])
    variables = services["airflow"]["environment"]
    assert variables["SPARK_ANCHOR_DRIVER_MEMORY"] == "5g"
    assert variables["SPARK_ANCHOR_EXECUTOR_MEMORY"] == "3g"
