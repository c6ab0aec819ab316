"""The operator's files and the commands that need no server."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from licchavi.errors import InputError
from licchavi.resilience import Resilience
from licchavi_cli.deploy import app, publishing
from licchavi_cli.deploy.invitation import Invitation
from licchavi_cli.deploy.membership import Membership
from licchavi_cli.deploy.proxy import listening_hosts
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.question import read_question
from licchavi_server.deployment.roster import Roster
from licchavi_server.deployment.settings import Settings

INIT = "init items.csv --scale 1 5"
KEY = "ab" * 32


def deploy(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).output


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("licchavi_cli.deploy.processes.interrupt_on_signals", lambda: None)
    Path("items.csv").write_text("item,text\n007,Tea\nb,Coffee\n")


@pytest.fixture
def federation(site, folder):
    return site.create().federation


def test_importing_the_commands_loads_neither_flower_nor_the_readers():
    code = "import sys, licchavi_cli.deploy; print(*{'flwr', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_the_options_become_the_task_and_the_folder_stands_alone():
    Path("features.csv").write_text("item,price\nunused,9\nb,2\n007,1\n")
    deploy(
        f"{INIT} --local-model linear --item-features features.csv --method paper "
        "--fact region=north,south --fact age=18..90 --resilience 7"
    )
    Path("items.csv").unlink()
    Path("features.csv").unlink()
    federation = Federation.open(Path("federation").rename("moved"))
    question = read_question(Settings.read(federation.settings), federation.root)
    task = question.task
    assert (task.items, task.scale, task.method) == (("007", "b"), (1, 5), "paper")
    assert task.features.tolist() == [[1], [2]]
    assert [f.categories or f.scale for f in task.facts] == [("north", "south"), (18, 90)]
    assert question.resilience == Resilience(vote=7)
    assert question.texts == {"007": "Tea", "b": "Coffee"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scale 5 1", "low then high"),
        ("--local-model stars", "stars"),
        ("--local-model linear", "needs item features"),
        ("--address localhost", "HOST:PORT"),
        ("--address a;b:1", "HOST:PORT"),
        ("--address localhost:8444", "must differ"),
        ("--promise 10 0", "shift"),
        ("--resilience nan", "resilience.vote"),
        ("--fact age", "joined by"),
        ("--fact age=young..old", "facts.age"),
    ],
)
def test_bad_options_are_named_and_create_nothing(options, cause):
    with pytest.raises(InputError, match=cause):
        deploy(f"{INIT} {options}")
    assert not Path("federation").exists()


def test_a_federation_is_never_replaced(federation):
    key = federation.authority_key.read_bytes()
    with pytest.raises(InputError, match="already holds"):
        deploy(INIT)
    assert federation.authority_key.read_bytes() == key


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("quorum", "quorom", "quorom"),
        ("version = 1", "version = 2", "version"),
        ("=", "", "line 1"),
    ],
)
def test_a_faulty_settings_file_is_explained(federation, old, new, cause):
    federation.settings.write_text(federation.settings.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"federation.toml.*{cause}"):
        deploy("status")


def test_a_key_has_one_name_and_one_voting_right(federation):
    Path("device").mkdir()
    key = Membership(Path("device"), Invitation.read(federation.invitation)).fingerprint
    deploy("enrol phone device/key.pub")
    deploy(f"enrol phone {key.upper()} --voting-right 3")
    for line, cause in [
        (f"enrol twin {key}", "already enrolled"),
        (f"enrol phone {KEY}", "another key"),
        ("enrol other device/key", "public key"),
        (f"enrol other {KEY[1:]}", "64 characters"),
        (f"enrol other {KEY} --voting-right -1", "voting_right"),
        (f"enrol other {KEY} --voting-right inf", "voting_right"),
        ("revoke other", "No device"),
    ]:
        with pytest.raises(InputError, match=cause):
            deploy(line)
    (device,) = Roster.read(federation.roster).devices
    assert (device.name, device.key, device.voting_right) == ("phone", key, 3)


def test_a_device_key_serves_one_federation(federation):
    deploy(f"{INIT} --dir other")
    Path("device").mkdir()
    key = Membership(Path("device"), Invitation.read(federation.invitation)).fingerprint
    with pytest.raises(InputError, match="another federation"):
        Membership(Path("device"), Invitation.read(Path("other/invitation.json")))
    assert Membership(Path("device")).fingerprint == key


def test_a_run_without_a_server_says_so(federation):
    deploy(f"enrol [bold]phone {KEY}")
    with pytest.raises(InputError, match="not running"):
        deploy("run")
    status = deploy("status")
    assert all(text in status for text in ("stopped", "not running", "nothing yet", "[bold]phone"))


def test_a_missing_nginx_is_explained(federation, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *arguments, **options: None)
    for command in ("start", "demo"):
        with pytest.raises(InputError, match="apt install nginx"):
            deploy(command)


def test_the_default_address_is_not_open_to_the_network():
    deploy(INIT)
    assert listening_hosts(Settings.read(Path("federation/federation.toml")), None) == ["127.0.0.1"]


def test_a_crash_while_publishing_leaves_the_last_result_whole(federation):
    def filler(text, crash=False):
        def fill(folder):
            (folder / "first").write_text(text)
            if crash:
                raise OSError("disk full")
            (folder / "second").write_text(text)

        return fill

    def published():
        return [path.read_text() for path in federation.published.iterdir()]

    publishing.publish(federation, "1", filler("old"))
    with pytest.raises(OSError, match="disk full"):
        publishing.publish(federation, "2", filler("half", crash=True))
    assert published() == ["old", "old"]
    publishing.publish(federation, "3", filler("new"))
    assert published() == ["new", "new"]
    assert sorted(path.name for path in federation.results.iterdir()) == ["1", "3"]
