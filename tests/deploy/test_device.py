import subprocess
import sys

import pytest

from licchavi.errors import InputError
from licchavi.facts import Fact
from licchavi.task import Task
from licchavi_client.device import Device

TASK = Task(("a", "007"), (1, 5))


@pytest.fixture
def device(tmp_path):
    (tmp_path / "answers.csv").write_text("Item;Value\n007;4,5\nsecret;1\n")
    return Device(tmp_path, tmp_path / "answers.csv", {"age": "30", "faith": "none"})


def test_only_what_the_task_asks_for_is_loaded(device, caplog):
    answers = device.load_answers(Task(TASK.items, (1, 5), facts=(Fact("age", scale=(20, 60)),)))
    assert (answers.items.tolist(), answers.values.tolist()) == ([[1]], [4.5])
    assert answers.facts.tolist() == [[-0.5]]
    assert "'secret'" in caplog.text
    assert "'faith'" in caplog.text


def test_changed_answers_are_read_again(device):
    device.load_answers(TASK)
    device.answers.write_text("item_a,item_b,value\na,007,1\n")
    answers = device.load_answers(Task(TASK.items, (-1, 1), "comparisons"))
    assert answers.items.tolist() == [[0, 1]]
    device.answers.write_text("item,value\na,9\n")
    with pytest.raises(InputError, match="row 2"):
        device.load_answers(TASK)
    device.answers.unlink()
    with pytest.raises(InputError, match="Cannot read"):
        device.load_answers(TASK)


def test_a_damaged_cache_is_rebuilt(device):
    (device.root / "answers-cache.json").write_text("[")
    assert device.load_answers(TASK).values.tolist() == [4.5]


def test_unchanged_answers_need_neither_pandas_nor_scipy(device):
    device.load_answers(TASK)
    code = """
import sys
from pathlib import Path
from licchavi.local import summarize
from licchavi.task import Task
from licchavi_client.device import Device

device, task = Device(Path(), Path("answers.csv")), Task(("a", "007"), (1, 5))
device.client_app()
summary = summarize(task, device.load_answers(task))
print(summary.coordinates, *{"pandas", "scipy"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=device.root, text=True)
    assert output.strip() == "[1]"
