"""QRGM on a PyTorch model with BatchNorm, while two clients in eight corrupt its buffers.

It needs PyTorch. Run it with `python examples/dropin_pytorch.py`.
"""

import logging

import torch
from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from torch import nn

from licchavi_server import QRGM
from licchavi_simulation import LocalGrid

app = ClientApp()


def network() -> nn.Module:
    return nn.Sequential(nn.Linear(2, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 2))


def data(seed: int, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Points of the plane, labelled by whether they are outside a circle."""
    points = torch.randn(count, 2, generator=torch.Generator().manual_seed(seed))
    return points, (points.norm(dim=1) > 1.2).long()


@app.train()
def train(message: Message, context: Context) -> Message:
    client = int(context.node_config["partition-id"])
    model = network()
    model.load_state_dict(message.content.array_records["arrays"].to_torch_state_dict())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    points, labels = data(client, 320)
    for batch, answers in zip(points.split(32), labels.split(32), strict=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch), answers).backward()
        optimizer.step()
    state = model.state_dict()
    if client < 2:
        state["1.running_var"].fill_(-1)
        state["1.num_batches_tracked"].fill_(2**62)
    metrics = MetricRecord({"num-examples": len(points)})
    return Message(RecordDict({"arrays": ArrayRecord(state), "metrics": metrics}), reply_to=message)


def main() -> None:
    logging.getLogger("flwr").setLevel(logging.ERROR)
    torch.manual_seed(0)
    model = network()
    strategy = QRGM(fraction_evaluate=0)
    result = strategy.start(LocalGrid(app, 8), ArrayRecord(model.state_dict()), num_rounds=8)

    state = result.arrays.to_torch_state_dict()
    model.load_state_dict(state)
    points, labels = data(100, 2000)
    accuracy = (model.eval()(points).argmax(dim=1) == labels).float().mean()
    counter = state["1.num_batches_tracked"]
    print(f"Accuracy {accuracy:.3f}")
    print(f"Batches tracked {counter} ({counter.dtype})")
    print(f"Smallest running variance {state['1.running_var'].min():.3f}")


if __name__ == "__main__":
    main()
