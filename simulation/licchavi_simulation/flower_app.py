"""The components that `flwr run .` starts: one simulated node per user.

The run config is in pyproject.toml. Flower's own settings give the number of nodes.
"""

import atexit
import os
import sys
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from licchavi.errors import InputError
from licchavi.files import Dataset, read_dataset, write_csv
from licchavi.frames import SCORES_FILE, score_table
from licchavi.tables import Prepared, prepare
from licchavi_simulation.clients import Crowd, simulated_app
from licchavi_simulation.courier import Courier
from licchavi_simulation.populations import synthetic
from licchavi_simulation.ray_engine import offline_ray
from licchavi_simulation.run import run_strategy

_MORE_NODES = "--federation-config num-supernodes={}"
_SHOWN = 10

# Flower imports this module just before it starts Ray, which is the only chance to set Ray up.
if sys.argv[0].endswith("flwr-simulation"):
    _process = ExitStack()
    _process.enter_context(offline_ray(os.environ.get("RAY_ADDRESS") or "local"))
    atexit.register(_process.close)


def _crowd(context: Context) -> Crowd:
    return Crowd(_data(context, int(context.node_config["num-partitions"]))[1].answers)


client_app = simulated_app(_crowd)
server_app = ServerApp()


@server_app.main()
def main(grid: Grid, context: Context) -> None:
    """Run the federation, print the highest scores, and write all of them if asked to."""
    out = _path(context, "out")
    courier = Courier(grid)
    nodes = courier.find_nodes()
    dataset, prepared = _data(context, len(nodes))
    if (users := len(prepared.users)) != len(nodes):
        raise InputError(
            f"the data has {users:,} users, and Flower started {len(nodes):,} nodes: "
            f"add {_MORE_NODES.format(users)}"
        )
    model = run_strategy(courier, nodes, prepared, send=str(context.run_config["send"])).model
    votes = score_table(model, dataset.texts)
    print(f"{dataset.title}: {model.participants:,} participants. The highest scores:")
    for item, vote in votes.head(_SHOWN).iterrows():
        print(f"{vote.score:7.3f} ± {vote.uncertainty:.3f}  {dataset.texts.get(str(item), item)!r}")
    if not context.run_config["data"]:
        print(f"Each node is one user. For more of them, add {_MORE_NODES.format(200)}")
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        model.save(out)
        write_csv(votes, out / SCORES_FILE)
        print(f"Wrote the scores and the model to {out}")


def _data(context: Context, nodes: int) -> tuple[Dataset, Prepared]:
    config = context.run_config
    return _load(
        _path(context, "data"),
        str(config["scale"]),
        str(config["method"]),
        int(config["seed"]),
        nodes,
    )


@lru_cache(maxsize=1)
def _load(
    path: Path | None, scale: str, method: str, seed: int, nodes: int
) -> tuple[Dataset, Prepared]:
    if path is None:
        made = synthetic(users=nodes, seed=seed)
        dataset = Dataset(made.table, made.scale, texts=dict(made.texts), title=made.title)
    else:
        dataset = read_dataset(path, scale=_scale(scale))
    return dataset, prepare(
        dataset.table,
        scale=dataset.scale,
        voting_rights=dataset.voting_rights,
        method=method,
        items=dataset.items,
    )


def _scale(text: str) -> tuple[float, float] | None:
    if not text:
        return None
    try:
        low, high = map(float, text.split())
    except ValueError:
        raise InputError(f'scale must be two numbers, such as "1 5", not {text!r}') from None
    return low, high


def _path(context: Context, key: str) -> Path | None:
    if not (text := str(context.run_config[key])):
        return None
    if not Path(text).is_absolute():
        raise InputError(f"{key} must be an absolute path, since the app runs elsewhere: {text}")
    return Path(text)
