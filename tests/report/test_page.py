"""The report as a reader meets it, in headless Chromium."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi
from licchavi.covariance import LowRank
from licchavi.federation import run_rounds
from licchavi.files import read_dataset
from licchavi.published import Vote
from licchavi.resilience import Resilience
from licchavi.tables import prepare
from licchavi_cli.outputs import write_outputs
from licchavi_simulation.evaluation import AttackComparison, TruthComparison
from licchavi_simulation.populations import synthetic

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '<img src="missing.png" onerror="window.hacked=1">',
    "<!--<script>",
    "\"'><svg onload=window.hacked=1>",
    "{{ 7 * 7 }} ${7 * 7} &amp; \\u0041",
    "\u202eright to left \u2028 我覺得 🙂",
    "W" * 600,
    "__proto__",
]
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's report, checks what holds of every report, and returns its visible text."""

    def show(model, width=1280, scheme="light", **options):
        write_outputs(tmp_path, model, **options)
        page = tmp_path / "report.html"
        browser.open(page, width=width, scheme=scheme)
        text = browser.run("document.body.innerText")
        assert browser.problems() == []
        requests = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
        assert requests == [page.as_uri()]
        assert browser.run(OVERFLOW) == 0
        assert not re.search(r"\b(nan|NaN|inf|None|undefined)\b", text)
        assert browser.run("[...document.links].every(link => document.querySelector(link.hash))")
        return text

    return show


def numbers(browser, selector):
    cells = browser.texts(f"#rows {selector}")
    return [float(re.sub("[≥,]", "", cell).replace("−", "-")) for cell in cells]


def test_sorting(browser, show, town):
    population, model = town
    show(model, texts=population.texts)
    browser.click("#more")
    assert numbers(browser, ".score b") == pytest.approx(sorted(model.vote.score)[::-1], abs=0.006)
    assert (
        browser.texts("#rows bdi")[0]
        == population.texts[model.task.items[model.vote.score.argmax()]]
    )
    for order in (-1, 1):
        browser.click("[data-key=voters] button")
        assert numbers(browser, ".voters") == sorted(model.vote.voters)[::order][:25]
    assert browser.texts("[aria-sort=ascending]") == ["Voters"]
    browser.run("order.value = 'label:1'; order.dispatchEvent(new Event('change'))")
    assert browser.texts("#rows bdi")[0] == min(population.texts.values())


def test_searching_and_filtering(browser, show, town):
    model = town[1]
    show(
        model, texts={"3": "Un café sur la place", "4": "我覺得應該審核", "5": "La place du marché"}
    )
    for words, expected in (("PLACE cafe", ["#3"]), ("應該", ["#4"]), ("#5", ["#5"]), (".*", [])):
        browser.search(words)
        assert browser.texts("#rows .label small") == expected
    assert browser.texts("#status") == ["No item matches"]
    browser.click("#see-corrected")
    flags = browser.texts("#rows .flag")
    assert all(flags)
    assert "Outcome reversed" in flags


@pytest.mark.parametrize("width", [320, 1280])
def test_hostile_text_stays_text(browser, show, town, width):
    items = [f"{HOSTILE[j % len(HOSTILE)]} {j}" for j in range(len(town[1].task.items))]
    model = replace(town[1], task=replace(town[1].task, items=items))
    attack = AttackComparison(HOSTILE[1], 9, items[0], 1, {HOSTILE[3]: 0.1}, 0.1, 0.2, model, {})
    rejected = dict(zip(HOSTILE, HOSTILE[::-1], strict=True))
    title = "</title>" + HOSTILE[0]
    show(model, width, title=title, rejected=rejected, attack=attack)
    browser.click("#more")
    assert sorted(browser.texts("#rows bdi")) == sorted(items)
    assert browser.texts("h1") == browser.texts("title") == [title]
    assert sorted(browser.texts("#rejected bdi")) == sorted(HOSTILE * 2)
    assert browser.run("window.hacked") is None
    assert browser.run("document.querySelectorAll('img, [onload], script').length") == 2


def test_the_policy_blocks_loading_and_foreign_scripts(browser, show, town):
    show(town[1])
    browser.run("document.head.append(Object.assign(document.createElement('script'), "
                "{text: 'window.hacked = 1'}))")  # fmt: skip
    assert browser.run("window.hacked") is None
    assert browser.run("document.querySelector('[http-equiv]').content").startswith(
        "default-src 'none';"
    )


def test_a_lone_answer_changes_nothing_about_its_item(browser, show, town, tmp_path):
    for value in (-1, 1):
        lone = pd.DataFrame({"user": [0, 0, 1], "item": [98, 99, 99], "value": value})
        table = pd.concat([town[0].table, lone])
        show(CovariantLicchavi(scale=(-1, 1)).fit(table).model_, texts={"98": "Secret"})
        browser.click("#more")
        assert browser.texts("#rows bdi")[-2:] == ["Secret", "99"]
        assert browser.texts("#rows .withheld") == ["Too few voters to show"] * 2
        assert browser.run("[data.score.length, data.tally.length]") == [36, 36]
        assert (tmp_path / "report.html").read_text(encoding="utf-8").count("Secret") == 1


def test_ten_thousand_items(browser, show, town, tmp_path, monkeypatch):
    rng, size = np.random.default_rng(0), 10_000
    source = rng.integers(36, size=size)
    model = replace(
        town[1],
        task=replace(town[1].task, items=[f"item {j}" for j in range(size)]),
        center=np.zeros(size),
        covariance=LowRank(np.ones(size), rng.normal(size=(size, 4))),
        vote=Vote(*(column[source] for column in vars(town[1].vote).values())),
    )
    whole = LowRank.to_matrix

    def small_only(self, coordinates):
        assert len(self.diagonal[coordinates]) <= 1000
        return whole(self, coordinates)

    monkeypatch.setattr(LowRank, "to_matrix", small_only)
    assert "Showing 25 of 10,000" in show(model, width=375)
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    browser.search("item 9876")
    assert browser.texts("#rows bdi") == ["item 9876"]


def test_printing_lists_more_than_the_first_page(browser, show, town):
    show(town[1])
    browser.run("addEventListener('beforeprint', () => window.printed = rows.children.length)")
    browser.call("Page.printToPDF")
    assert browser.run("[window.printed, rows.children.length]") == [36, 25]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(browser, show, town, scheme):
    def luminance(name):
        colour = browser.run(f"document.body.style.color = 'var(--{name})';"
                             "getComputedStyle(document.body).color")  # fmt: skip
        channels = np.array(re.findall(r"\d+", colour), dtype=float) / 255
        linear = np.where(channels < 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    show(town[1], scheme=scheme)
    assert (luminance("page") < 0.5) == (scheme == "dark")
    for ink in ("ink", "soft", "score", "tally", "split"):
        for paper in ("page", "card", "warm"):
            darker, lighter = sorted([luminance(ink), luminance(paper)])
            assert lighter / darker >= 4.5, (ink, paper)


def test_a_troubled_run_says_so(show, town):
    text = show(town[1], rejected={})
    assert "calculation converged" in text
    assert "No client was rejected" in text
    assert "provisional" not in text
    rejected = {f"node {n}": "no reply" for n in range(1200)} | {"odd": "not finite"}
    text = show(replace(town[1], converged=False, settled=False), rejected=rejected)
    for words in ("provisional", "did not converge", "still changing", "1,201 clients were"):
        assert words in text
    assert "and 1,150 more" in text


def test_a_simulation_is_shown_beside_the_baselines(browser, show, town):
    population, model = town
    truth = TruthComparison({"Ours": 0.031, "Mean": 0.207})
    attack = AttackComparison(
        "push", 40, "3", -1, {"Ours": -0.05, "Mean": -0.2}, -0.02, 0.3, model, {}
    )
    text = show(model, 375, texts=population.texts, truth=truth, attack=attack)
    assert browser.texts("#simulation dd") == ["0.031", "0.207", "−0.050", "−0.200"]
    assert f"“{population.texts['3']}” down" in text
    assert "results include a simulated attack by 40 fake accounts" in text


def test_only_a_promise_is_called_unconditional(show, town):
    assert "held fixed" in show(town[1])
    promised = CovariantLicchavi(scale=(-1, 1), resilience=Resilience(accounts=20, shift=0.4))
    text = show(promised.fit(town[0].table).model_)
    assert "held fixed" not in text
    assert "20 accounts cannot move any score by more than 0.4" in text


@pytest.mark.parametrize("method", ["refined", "paper"])
@pytest.mark.parametrize(
    "kind", ["ratings", "binary", "comparisons", "ties", "graded", "linear", "logistic", "custom"]
)
def test_every_model(browser, show, method, kind):
    levels = {"binary": 2, "logistic": 2, "comparisons": 2, "ties": 3}.get(kind, 5)
    table = synthetic(50, 6, answers=4, levels=levels).table
    if kind in ("comparisons", "ties", "graded"):
        table = table.assign(item_b=(table["item"] + 1) % 6).rename(columns={"item": "item_a"})
    features = pd.DataFrame({"size": range(6)}) if kind in ("linear", "logistic") else None
    local_model = "ratings" if kind == "custom" else kind
    estimator = CovariantLicchavi(scale=(-1, 1), method=method, local_model=local_model)
    facts = pd.DataFrame({"age": ["young", "old"] * 25})
    model = estimator.fit(table, item_features=features, user_facts=facts).model_
    show(replace(model, task=replace(model.task, local_model=kind)), 375)
    assert numbers(browser, ".score b") == pytest.approx(sorted(model.vote.score)[::-1], abs=0.006)


@pytest.mark.parametrize("method", ["refined", "paper"])
@pytest.mark.parametrize(
    ("users", "items", "expected"),
    [
        (30, ["a"], "30 people gave their opinions on 1 item."),
        (30, ["a", "unseen"], "1 item has too few voters"),
        (1, ["a"], "No item has enough voters"),
        (0, ["a"], "there is no result yet"),
    ],
)
def test_tiny_runs(show, method, users, items, expected):
    table = pd.DataFrame({"user": range(30), "item": "a", "value": [1, 4, 5] * 10})
    data = prepare(table, scale=(1, 5), items=items, method=method)
    rights = (np.arange(30) < users).astype(float)
    assert expected in show(run_rounds(data.task, data.answers, rights, Resilience()))


@pytest.mark.parametrize("name", ["polis/vtaiwan.uberx", "tournesol"])
def test_real_data_on_a_phone(browser, show, real_data, name):
    data = read_dataset(real_data / name)
    model = CovariantLicchavi(scale=data.scale, items=data.items).fit(data.table).model_
    assert "too few voters to show" in show(model, 375, texts=data.texts, title=data.title)
    assert min(numbers(browser, ".voters")) >= 3
