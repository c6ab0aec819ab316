"""What can be checked without a Docker engine."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from licchavi_cli.deploy.processes import free_ports

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / "docker/compose.yaml"
SERVICES = yaml.safe_load(COMPOSE.read_text())["services"]


def stage(name):
    text = (ROOT / "docker/Dockerfile").read_text()
    return re.search(rf" AS {name}\n(.*?)(?=\nFROM |\Z)", text, re.DOTALL)[1]


def test_compose_accepts_the_file_and_publishes_the_proxy_alone():
    compose = shutil.which("docker-compose") or pytest.skip("needs docker-compose")
    command = [compose, "-f", COMPOSE, "--profile", "device", "config", "--format", "json"]
    project = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    services = project["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert all(project["networks"][name]["internal"] for name in services["superlink"]["networks"])
    for service in services.values():
        assert service["restart"] == "unless-stopped"
        assert re.search(r"^USER [1-9]", stage(service["build"]["target"]), re.MULTILINE)


def test_the_build_context_holds_every_package():
    allowed = (ROOT / "docker/Dockerfile.dockerignore").read_text().split()
    hatch = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]
    assert all(f"!{name}" in allowed for name in hatch["build"]["targets"]["wheel"]["packages"])


def test_the_containers_commands_run_a_federation(site, needs_nginx):
    """Each with its own volume as /data, and with loopback in place of Docker's networks."""
    assert 'ENTRYPOINT ["licchavi", "deploy"]' in stage("base")

    def container(target, words, run):
        volume = site.root / target
        volume.mkdir(mode=0o700, exist_ok=True)
        line = " ".join(words).removeprefix("licchavi deploy ")
        line = line.replace("0.0.0.0", "127.0.0.1").replace("host superlink", "host 127.0.0.1")
        line = line.replace("/data", target).replace("/input/", "")
        variable = re.search(r"ENV (\w+)=/data", stage(target))[1]
        return run(*line.split(), **{variable: str(volume)})

    def is_healthy(target, check):
        return container(target, check, site.spawn).finish() == 0

    device_check, device_command = map(json.loads, re.findall(r"CMD (\[.*\])", stage("device")))
    (site.root / "items.csv").write_text("item\na\nb\n")
    (site.root / "answers.csv").write_text("item,value\na,5\n")
    init = "init items.csv --scale 1 5 --address localhost:{} --superlink-port {}"
    container("server", [init.format(*free_ports(2))], site.call)
    running = []
    for name in ("superlink", "proxy"):
        check = SERVICES[name]["healthcheck"]["test"][1:]
        assert not is_healthy("server", check)
        running.append(container("server", SERVICES[name]["command"], site.spawn))
        running[-1].expect("is running")
        assert is_healthy("server", check)
    shutil.copy(site.root / "server/invitation.json", site.root)
    running.append(container("device", device_command, site.spawn))
    key = running[-1].expect("operator: (\\w+)")[1]
    assert not is_healthy("device", device_check)
    container("server", ["enrol", "phone", key], site.call)
    assert "Counted 1 of 1" in container("server", ["run"], site.call)
    site.wait_for(lambda: is_healthy("device", device_check))
    for process in reversed(running):
        process.popen.terminate()
        assert process.finish() == 0
        assert not process.family()
