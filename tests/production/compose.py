"""Runs the services of docker-compose.yml as local processes, on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
AIRFLOW_VENV = ROOT / os.environ.get("AIRFLOW_VENV", ".venv-airflow")


def read_services(**variables):
    """As Compose reads the file, which needs no engine. An invalid file fails."""
    program = shutil.which("docker-compose")
    if not (program or shutil.which("docker")):
        pytest.fail("These tests need `docker compose`, or conda-forge's docker-compose, on PATH.")
    command = [program] if program else ["docker", "compose"]
    command += ["--profile", "*", "config", "--format", "json"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | variables
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))["services"]


def bare_environment(home):
    """What a process has in the image, and nothing of the shell that runs the tests but Java."""
    home.mkdir(exist_ok=True)
    programs = [Path(sys.executable).parent, os.environ["PATH"], AIRFLOW_VENV / "bin"]
    return {
        **{name: os.environ[name] for name in {"JAVA_HOME", "SPARK_ANCHOR_JAVA"} & set(os.environ)},
        # Five short-lived JVMs share the machine, and their optimising compilers would take it all.
        "JAVA_TOOL_OPTIONS": f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={home}",
        "PATH": os.pathsep.join(map(str, programs)),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "SPARK_LOCAL_DIRS": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def end(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


class Container:
    """One replica of a service. Only its addresses and folders differ from the file's."""

    prefix = ()  # what goes before its command

    def __init__(self, service, home, shared):
        self.service, self.home, self.log = service, home, home / "log"
        self._places = shared | {"/home/spark": str(home)}
        self._places |= {port: _free_port() for port in ("8080", "8081", "8082")}
        given = {name: self.here(value) for name, value in service.get("environment", {}).items()}
        self.environment = bare_environment(home) | given

    def here(self, text):
        text = re.sub(r"^master$|(?<=//)master\b|\b0\.0\.0\.0\b", "127.0.0.1", text)
        return re.sub("|".join(self._places), lambda found: self._places[found[0]], text)

    def start(self, *arguments):
        """Like `docker compose run`, arguments take the place of the service's command."""
        command = [*(self.service.get("entrypoint") or []), *(arguments or self.service["command"])]
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [*self.prefix, *map(self.here, command)],
                cwd=ROOT,
                env=self.environment,
                stdout=log,
                stderr=log,
            )

    def is_healthy(self):
        kind, command = self.service["healthcheck"]["test"]
        assert kind == "CMD-SHELL"
        options = {"shell": True, "env": self.environment, "capture_output": True}
        return subprocess.run(self.here(command), timeout=60, **options).returncode == 0

    def wait_until_healthy(self):
        deadline = time.monotonic() + 240
        while not self.is_healthy():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.5)


class Stack:
    def __init__(self, folder, kind=Container):
        self._kind = kind
        self.folder, self.corpus, self.output = folder, folder / "corpus", folder / "output"
        self.corpus.mkdir()
        self.output.mkdir()
        self.services = read_services(CORPUS=str(self.corpus))
        self._shared = {
            "7077": _free_port(),
            "/corpus": str(self.corpus),
            "/output": str(self.output),
            "/opt/spark-anchor": str(ROOT),
            "/opt/venv": sys.prefix,
        }
        self.master = f"spark://127.0.0.1:{self._shared['7077']}"
        self.started = []

    def next_home(self, name):
        return self.folder / f"{len(self.started)}-{name}"

    def start(self, name, *arguments):
        container = self._kind(self.services[name], self.next_home(name), self._shared)
        container.start(*arguments)
        self.started.append(container)
        return container

    def up(self, name):
        count = self.services[name].get("deploy", {}).get("replicas", 1)
        replicas = [self.start(name) for _ in range(count)]
        for replica in replicas:
            replica.wait_until_healthy()
        return replicas

    def run(self, name, *arguments):
        container = self.start(name, *arguments)
        assert container.process.wait(600) == 0, container.log.read_text()
        return container.log.read_text()

    def down(self):
        for container in reversed(self.started):
            end(container.process)
            shutil.rmtree(container.home / "work", ignore_errors=True)  # environments, by the GB
