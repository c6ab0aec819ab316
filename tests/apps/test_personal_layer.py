import runpy
from pathlib import Path

import numpy as np
import pytest

from licchavi.answers import Answers
from licchavi.errors import InputError
from licchavi.task import Task
from licchavi_client import Examples, create_client_app
from licchavi_server import CovariantLicchaviStrategy
from licchavi_simulation import LocalGrid

FEATURES = np.random.default_rng(0).normal(5, 3, size=(12, 3))
ITEMS = tuple("abcdefghijkl")


def test_the_examples_personal_layer_beats_a_shared_one_and_learning_alone():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "personal_layer.py"))
    accuracy = example["main"]()
    assert len(example["accuracies"]["personal"]) == example["USERS"]
    assert accuracy["personal"] > max(accuracy["shared by all"], accuracy["learnt alone"]) + 0.01


@pytest.mark.parametrize("name", ["linear", "logistic"])
def test_private_examples_count_like_answers_about_items_with_those_features(name):
    def run(private):
        predictions = []

        def load(context, task):
            user = context.node_config["partition-id"]
            rows = np.random.default_rng(user).permutation(12)[:user]
            values = FEATURES[rows, user % 2] > 5
            if private:
                return Examples(FEATURES[rows], values)
            return Answers.of_user(task, [ITEMS[row] for row in rows], values)

        def keep(context, model, personal):
            predictions.append(personal.predict_features(FEATURES + 1).mean)

        grid = LocalGrid(create_client_app(load, keep=keep), 10)
        result = CovariantLicchaviStrategy(Task(ITEMS, (0, 1), name, features=FEATURES)).start(grid)
        assert len(result.voters) == 9
        return [result.model.vote.score, *predictions]

    np.testing.assert_allclose(run(private=True), run(private=False), atol=1e-5)


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        (Examples(np.ones((2, 4)), [0, 1]), "3 features"),
        (Examples(np.ones((2, 3)), [0]), "one value"),
        (Examples([[0, np.nan, 0]], [0]), "not finite"),
        (Examples([[0, 0, 0]], [2]), "off the scale"),
    ],
)
def test_bad_examples_are_named(examples, cause):
    with pytest.raises(InputError, match=cause):
        examples.as_answers(Task(ITEMS, (0, 1), "linear", features=FEATURES))
