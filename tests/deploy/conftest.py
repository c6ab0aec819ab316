"""Real servers and devices on loopback, driven through the `licchavi deploy` command."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from licchavi_cli.deploy import server
from licchavi_cli.deploy.processes import free_ports
from licchavi_server.deployment.settings import Settings

PATIENCE = 180
COMMAND = [sys.executable, "-m", "licchavi_cli", "deploy"]


def wait_for(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out. {describe()}"
        time.sleep(0.1)
    return result


class Process:
    """A command in the background. Its descendants are known by a mark in their environment."""

    def __init__(self, command, log, cwd, environment):
        self.log = log
        self._mark = f"LICCHAVI_TEST_MARK={log}".encode()
        with log.open("wb") as file:
            self.popen = subprocess.Popen(
                [str(part) for part in command],
                stdout=file,
                stderr=file,
                cwd=cwd,
                env={**os.environ, "LICCHAVI_TEST_MARK": str(log), **environment},
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text()

    def expect(self, pattern):
        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return wait_for(found, lambda: f"No {pattern!r} in: {self.output}")

    def finish(self):
        return self.popen.wait(PATIENCE)

    def family(self):
        """The command lines of this process and its descendants, by id.

        nginx overwrites its environment, but still writes to the same log.
        """
        members = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                marked = self._mark in (entry / "environ").read_bytes().split(b"\0")
                target = str((entry / "fd/2").readlink())
                if marked or target.startswith(f"{self.log}"):
                    members[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return members

    def kill_all(self):
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.popen.wait()


class Site:
    """A folder in which commands run."""

    wait_for = staticmethod(wait_for)

    def __init__(self, root):
        self.root = root
        self.processes = []

    def spawn(self, *arguments, command=COMMAND, **environment):
        log = self.root / f"{len(self.processes)}.log"
        scratch = self.root / "tmp"
        scratch.mkdir(exist_ok=True)
        environment |= {"TMPDIR": str(scratch), "HOME": str(scratch)}
        environment["PYTHONDONTWRITEBYTECODE"] = ""  # Dozens of processes import Flower.
        self.processes.append(Process([*command, *arguments], log, self.root, environment))
        return self.processes[-1]

    def call(self, *arguments, status=0, **options):
        process = self.spawn(*arguments, **options)
        assert process.finish() == status, process.output
        return " ".join(process.output.split())

    def create(self, items=("a", "b", "c"), **settings):
        (self.root / "items.csv").write_text("\n".join(["item", *items]))
        public, private = free_ports(2)
        self.settings = Settings(
            address=f"127.0.0.1:{public}",
            superlink_port=private,
            items=str(self.root / "items.csv"),
            scale=(1, 5),
            **settings,
        )
        self.federation = server.create(self.root / "federation", self.settings)
        return self

    def start(self):
        self.server = self.spawn("start")
        self.server.expect("is running")
        return self

    def close(self):
        for process in self.processes:
            process.kill_all()


def _site(root):
    site = Site(root)
    yield site
    site.close()


@pytest.fixture(scope="session")
def needs_nginx():
    if sys.platform != "linux" or not shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("needs Linux and nginx")


@pytest.fixture
def site(tmp_path):
    yield from _site(tmp_path)


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, needs_nginx):
    yield from _site(tmp_path_factory.mktemp("site"))
