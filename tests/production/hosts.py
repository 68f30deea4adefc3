"""Hosts on one machine. Each has its own address, name, processes and disk, and no route out."""

import os
import shutil
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from tests.production.compose import ROOT, bare_environment, end

ADDRESSES = {"head": "10.77.0.1", "one": "10.77.0.2", "two": "10.77.0.3"}
NAMESPACES = ["--net", "--mount", "--uts", "--pid"]
# The shell stays as the host's first process, and reaps the others.
BOOT = """
set -e
printf %s "$1" > /proc/sys/kernel/hostname
mount --bind "$2" "$3"
mount --bind "$4/hosts" /etc/hosts
mount --bind "$4/nsswitch.conf" /etc/nsswitch.conf
ip link set lo up
echo ready
sleep infinity & wait
"""


def require_namespaces():
    allowed = shutil.which("ip") and not subprocess.call(["unshare", *NAMESPACES, "--fork", "true"])
    if not allowed:
        (pytest.fail if "CI" in os.environ else pytest.skip)("Test hosts need root and iproute2.")


def start_and_wait(command):
    """Start a command that prints "ready"."""
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


class Network:
    """A bridge. All hosts see the folder `shared`, and each has a disk of its own at `own`."""

    def __init__(self, folder):
        self.folder, self.shared, self.own = folder, folder / "shared", folder / "own"
        self.shared.mkdir()
        self.own.mkdir()
        names = "".join(f"{address} {name}\n" for name, address in ADDRESSES.items())
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        self.switch = start_and_wait(["unshare", "--net", "sh", "-c", "echo ready; sleep infinity"])
        self.configure("link add switch up type bridge")
        self.booted = []

    def configure(self, line):
        command = ["nsenter", f"--target={self.switch.pid}", "--net", "ip", *line.split()]
        subprocess.run(command, check=True)

    def boot(self, name, **variables):
        self.booted.append(Host(self, name, variables))
        return self.booted[-1]

    def close(self):
        for host in self.booted:
            host.crash()
            shutil.rmtree(host.disk / "work", ignore_errors=True)  # environments, by the GB
        end(self.switch)


class Host:
    def __init__(self, network, name, variables):
        self.name, self.network = name, network
        number = len(network.booted)
        self.disk = network.folder / f"disk-{number}-{name}"
        self.disk.mkdir()
        self.environment = bare_environment(network.own) | variables
        self.environment |= {"SPARK_LOCAL_IP": ADDRESSES[name], "SPARK_LOCAL_HOSTNAME": name}
        unshare = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "--kill-child"]
        folders = [self.disk, network.own, network.folder]
        self._holder = start_and_wait([*unshare, "bash", "-c", BOOT, "boot", name, *folders])
        (self._first,) = self._holder.children()
        self._started = []

        self._port = f"port{number}"
        # A host that boots again has the same card, so that the others' tables stay true.
        card = f"eth0 address 02:00:00:00:00:0{ADDRESSES[name][-1]} netns {self._first.pid}"
        network.configure(f"link add {self._port} type veth peer name {card}")
        network.configure(f"link set {self._port} master switch up")
        for line in f"address add {ADDRESSES[name]}/24 dev eth0", "link set eth0 up":
            assert self.start("ip", *line.split()).wait() == 0

    def start(self, *command, **streams):
        """Start a command on this host, in the root of the project."""
        enter = ["nsenter", f"--target={self._first.pid}", *NAMESPACES]
        with (self.disk / "log").open("a") as log:
            process = psutil.Popen(
                [*enter, "env", f"--chdir={ROOT}", *map(str, command)],
                env=self.environment,
                text=True,
                **{"stdout": log, "stderr": log} | streams,
            )
        self._started.append(process)
        return process

    def read_log(self):
        return (self.disk / "log").read_text()

    def wait_for_log(self, words):
        deadline = time.monotonic() + 180
        while words not in self.read_log():
            assert time.monotonic() < deadline, self.read_log()
            time.sleep(0.3)

    def cut_off(self):
        """Its processes go on, and no packet reaches it or leaves it."""
        self.network.configure(f"link set {self._port} nomaster")

    def crash(self):
        with suppress(psutil.NoSuchProcess):
            self._first.kill()  # With the first process, all the others end.
        for process in [*self._started, self._holder]:
            end(process)

    def list_compiled_kernels(self):
        return [path.name for path in self.disk.glob(".cache/spark-anchor-kernels-*/*")]
