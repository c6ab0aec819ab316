"""One federation of real processes, taken through its life. The tests run in order."""

import signal

import pandas as pd
import pytest

from licchavi import CovariantLicchavi
from licchavi.published import MODEL_FILE, PublishedModel

ITEMS = [f"q{number:03}" for number in range(300)]
ANSWERS = {
    "left": {"q000": 4.8125, "q001": 1.0, "q002": 4.0},
    "right": {"q000": 2.0, "q001": 5.0},
    "fragile": {"q000": 1.0, "q002": 1.0},
    "verbose": dict.fromkeys(ITEMS, 5.0),
}
RIGHTS = {"left": 2.0, "right": 1.0, "fragile": 0.5, "verbose": 0.5}


@pytest.fixture(scope="module")
def site(shared_site):
    """Four devices are waiting to be enrolled. The reply of "verbose" is over the size limit."""
    site = shared_site.create(ITEMS, max_reply_bytes=4096, deadline=150).start()
    site.devices = {}
    for name, answers in ANSWERS.items():
        write_answers(site, name, answers)
        site.devices[name] = site.spawn(
            "join", "federation/invitation.json", f"{name}.csv", "--dir", name
        )
    return site


def write_answers(site, name, answers):
    table = pd.DataFrame(answers.items(), columns=["item", "value"])
    table.to_csv(site.root / f"{name}.csv", index=False)


def enrol(site, *names):
    for name in names:
        key = site.devices[name].expect("operator: ([0-9a-f]{64})")[1]
        site.call("enrol", name, key, "--voting-right", RIGHTS[name])


def published(site):
    return {path.name: path.read_bytes() for path in site.federation.published.iterdir()}


def assert_scores_come_from(site, *names):
    rows = [(name, *answer) for name in names for answer in ANSWERS[name].items()]
    table = pd.DataFrame(rows, columns=["user", "item", "value"])
    rights = pd.Series({name: RIGHTS[name] for name in names})
    expected = CovariantLicchavi(scale=(1, 5), items=ITEMS).fit(table, voting_rights=rights).scores_
    scores = pd.read_csv(site.federation.published / "scores.csv", index_col="item").score
    assert scores[expected.index].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-4)


def test_only_enrolled_devices_count_each_with_its_voting_right(site):
    enrol(site, "left", "right", "fragile")
    assert "Counted 3 of 3" in site.call("run")
    assert_scores_come_from(site, "left", "right", "fragile")
    assert set(published(site)) == {"scores.csv", "report.html", MODEL_FILE}
    tally = PublishedModel.load(site.federation.published).vote.tally
    assert pd.notna(tally[[0, 2]]).tolist() == [True, False]
    assert "3 online of 3 enrolled" in site.call("status")


def test_each_device_gets_its_own_predictions(site):
    liking = {}
    for name in ("left", "right"):
        site.devices[name].expect("Your predictions")
        table = pd.read_csv(site.root / name / "predictions.csv", index_col="item")
        assert list(table.index) == ITEMS
        liking[name] = table.prediction["q001"]
    assert liking["left"] < 3 < liking["right"]
    assert not (site.root / "verbose" / MODEL_FILE).exists()


def test_a_device_that_missed_the_run_personalises_from_the_published_model(site):
    enrol(site, "verbose")
    site.devices["verbose"].expect("Your predictions")
    assert pd.read_csv(site.root / "verbose/predictions.csv").prediction.min() > 4


def test_a_killed_device_and_an_oversized_reply_do_not_stop_the_result(site):
    site.wait_for(lambda: "4 online" in site.call("status"))
    fragile, log = site.devices["fragile"], site.root / "fragile/supernode.log"
    fragile.popen.send_signal(signal.SIGSTOP)
    received = log.read_text().count("Received successfully")
    run = site.spawn("run", "--deadline", 25)
    site.wait_for(lambda: log.read_text().count("Received successfully") > received)
    fragile.kill_all()
    assert run.finish() == 0, run.output
    assert "Counted 2 of 4" in run.output
    assert "413" in (site.root / "verbose/supernode.log").read_text()
    assert_scores_come_from(site, "left", "right")
    assert b"fragile" in published(site)["report.html"]


def test_a_missed_quorum_or_ctrl_c_leaves_the_published_result(site):
    before = published(site)
    assert "was missed" in site.call("run", "--deadline", 1, "--quorum", 1, status=1)
    run = site.spawn("run")
    run.expect("waiting for")
    assert "in progress" in site.call("run", status=1)
    run.popen.send_signal(signal.SIGINT)
    assert run.finish() != 0
    assert "interrupted" in run.output
    assert "interrupted" in site.call("status")
    assert published(site) == before


def test_a_server_killed_mid_run_loses_no_published_model(site):
    before = published(site)
    run = site.spawn("run")
    run.expect("waiting for")
    site.server.kill_all()
    assert run.finish() == 1
    assert "Nothing was published" in run.output
    assert published(site) == before


def test_after_restarts_a_revoked_device_has_no_effect(site):
    site.call("revoke", "right")
    site.call("revoke", "verbose")
    site.start()
    site.devices["fragile"] = site.spawn("join", "--dir", "fragile")
    assert "Counted 2 of 2" in site.call("run")
    assert_scores_come_from(site, "left", "fragile")


def test_a_device_revoked_after_its_reply_keeps_the_run_from_publishing(site):
    before = published(site)
    site.devices["fragile"].popen.send_signal(signal.SIGSTOP)
    run = site.spawn("run")
    run.expect(r"waiting for fragile\.")
    site.call("revoke", "left")
    site.devices["fragile"].popen.send_signal(signal.SIGCONT)
    assert run.finish() == 1
    assert "during the run: left" in run.output
    assert published(site) == before
    enrol(site, "left")


def test_comparisons_are_refreshed_over_several_rounds(site):
    rows = [
        ("left", "q000", "q001", 1),
        ("left", "q001", "q002", 1),
        ("fragile", "q000", "q002", 1),
    ]
    table = pd.DataFrame(rows, columns=["user", "item_a", "item_b", "value"])
    for name, own in table.groupby("user"):
        own.drop(columns="user").to_csv(site.root / f"{name}.csv", index=False)
    changes = {"scale": (-1, 1), "local_model": "comparisons"}
    site.settings.model_copy(update=changes).write(site.federation.settings)
    site.call("run")
    model = PublishedModel.load(site.federation.published)
    rights = pd.Series({name: RIGHTS[name] for name in ("left", "fragile")})
    expected = CovariantLicchavi(items=ITEMS, **changes).fit(table, voting_rights=rights).scores_
    assert model.rounds > 1
    assert model.vote.score == pytest.approx(expected[ITEMS].to_numpy(), abs=1e-4)


def test_no_summary_is_on_the_servers_disk_and_private_files_are_private(site):
    files = [p for folder in ("federation", "tmp") for p in (site.root / folder).rglob("*")]
    names = {p.name for p in files if p.is_file() and "published" not in p.parts}
    assert names - {p.name for p in site.federation.private.glob("*.lock")} == {
        *("federation.toml", "items.csv", "devices.json", "invitation.json", "last-run.txt"),
        *("ca.crt", "ca.key", "server.pem", "operator.secret", "nginx.conf", "nginx.pid"),
        *published(site),
    }
    logs = [p.output for p in site.processes if p not in site.devices.values()]
    assert not any("4.8125" in log or "Traceback" in log for log in logs)
    private = [site.federation.authority_key, site.federation.identity, site.federation.secret]
    private += [site.root / "left" / name for name in ("", "key", "predictions.csv")]
    assert {path.stat().st_mode & 0o077 for path in private} == {0}


def test_nothing_outlives_a_command_that_is_killed_outright(site):
    for process in (site.devices["left"], site.server):
        site.wait_for(lambda process=process: len(process.family()) > 1)
        process.popen.kill()
        process.finish()
        site.wait_for(lambda process=process: not process.family(), process.family)
