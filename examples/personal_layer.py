"""An existing Flower app gains a personal last layer, learnt with Covariant Licchavi.

The app trains a small network to read digits. Each user also likes some digits and not others, and
has said so for only 15 of their own images. The network's body stays shared; the layer from its
features to "like" is personal, and borrows strength from everybody else's.

Run it with `python examples/personal_layer.py`. It needs scikit-learn, for the images.
"""

import logging

import numpy as np
from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAvg
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from licchavi.personal import Personal
from licchavi.published import SharedModel
from licchavi.task import Task
from licchavi_client import Examples, create_client_app
from licchavi_server import CovariantLicchaviStrategy
from licchavi_simulation import LocalGrid

USERS, OWN, HIDDEN = 100, 15, 16
rng = np.random.default_rng(0)
pixels, digits = load_digits(return_X_y=True)
order = rng.permutation(len(digits))
pixels, digits = pixels[order] / 16 - 0.3, digits[order]
PUBLIC, TEST = slice(USERS * OWN, USERS * OWN + 60), slice(USERS * OWN + 60, None)

# Tastes are partly common, and partly vary along two directions that nobody is told.
tastes = 0.5 * rng.normal(size=10) + rng.normal(size=(USERS, 2)) @ rng.normal(size=(2, 10))
likes = (tastes + 0.3 * rng.normal(size=tastes.shape))[:, digits] > 0


def own_rows(context: Context) -> tuple[int, slice]:
    user = int(context.node_config["partition-id"])
    return user, slice(user * OWN, (user + 1) * OWN)


def features(arrays: ArrayRecord, rows: slice) -> np.ndarray:
    """The output of the shared body."""
    return np.tanh(pixels[rows] @ arrays.to_numpy_ndarrays()[0])


# The existing app.

app = ClientApp()


@app.train()
def train(message: Message, context: Context) -> Message:
    _, rows = own_rows(context)
    body, head = message.content["arrays"].to_numpy_ndarrays()
    for _ in range(10):
        hidden = np.tanh(pixels[rows] @ body)
        odds = np.exp(hidden @ head)
        errors = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[digits[rows]]) / OWN
        body = body - 0.5 * pixels[rows].T @ (errors @ head.T * (1 - hidden**2))
        head = head - 0.5 * hidden.T @ errors
    reply = {"arrays": ArrayRecord([body, head]), "metrics": MetricRecord({"num-examples": OWN})}
    return Message(RecordDict(reply), reply_to=message)


@app.evaluate()
def evaluate(message: Message, context: Context) -> Message:
    _, rows = own_rows(context)
    context.state["network"] = arrays = message.content["arrays"]  # Added: keep the latest body.
    guesses = (features(arrays, rows) @ arrays.to_numpy_ndarrays()[1]).argmax(axis=1)
    metrics = {"accuracy": float((guesses == digits[rows]).mean()), "num-examples": OWN}
    return Message(RecordDict({"metrics": MetricRecord(metrics)}), reply_to=message)


# Added on the client: its examples for the last layer, and what to do with the result.

accuracies: dict[str, list[float]] = {"personal": [], "shared by all": [], "learnt alone": []}


def load_examples(context: Context, task: Task) -> Examples:
    user, rows = own_rows(context)
    return Examples(features(context.state["network"], rows), likes[user, rows])


def keep(context: Context, model: SharedModel, personal: Personal) -> None:
    """A real app would store the layer. This one tests it on new images, beside two others."""
    user, rows = own_rows(context)
    seen, new = (features(context.state["network"], part) for part in (rows, TEST))
    liked = likes[user, rows]
    alone = (
        LogisticRegression().fit(seen, liked).predict(new) if 0 < liked.sum() < OWN else liked[0]
    )
    guesses = {
        "personal": personal.predict_features(new).mean > 0.5,
        "shared by all": model.task.design_of(new) @ model.center > 0,
        "learnt alone": alone,
    }
    for name, guess in guesses.items():
        accuracies[name].append(float((guess == likes[user, TEST]).mean()))


create_client_app(load_examples, keep=keep, app=app)


def main() -> dict[str, float]:
    """Returns each kind of last layer's mean accuracy on new images."""
    grid = LocalGrid(app, USERS)
    start = [rng.normal(size=shape) / 8 for shape in ((64, HIDDEN), (HIDDEN, 10))]
    network = FedAvg().start(grid, ArrayRecord(start), num_rounds=8).arrays

    # Added on the server. A few public inputs fix the units of the features.
    reference = features(network, PUBLIC)
    items = tuple(f"image {number}" for number in range(len(reference)))
    task = Task(items, scale=(0, 1), local_model="logistic", features=reference)
    CovariantLicchaviStrategy(task).start(grid)
    return {name: float(np.mean(values)) for name, values in accuracies.items()}


if __name__ == "__main__":
    logging.getLogger("flwr").setLevel(logging.WARNING)
    for name, accuracy in main().items():
        print(f"Last layer {name}: {accuracy:.1%} of likes predicted")
