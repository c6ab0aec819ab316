"""The QRGM strategy for Flower's older `flwr.server.strategy` API, with `NumPyClient`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from flwr.common import (
    Code,
    EvaluateRes,
    FitIns,
    FitRes,
    GetParametersIns,
    MetricsAggregationFn,
    Parameters,
    Scalar,
    ndarrays_to_parameters,
)
from flwr.server.client_manager import ClientManager
from flwr.server.client_proxy import ClientProxy
from flwr.server.strategy import FedAvg

from licchavi.errors import InputError
from licchavi_server.dropin.metrics import conforming, median_metrics
from licchavi_server.dropin.model import Model, Upload, elect
from licchavi_server.dropin.rounds import Round, RoundReport, Rules, VotingRights
from licchavi_server.dropin.tensors import quoted

__all__ = ["QRGM"]

_Result = TypeVar("_Result", FitRes, EvaluateRes)
_UNCERTAINTY = "uncertainty"
_INITIAL_TIMEOUT = 600.0


class QRGM(FedAvg):
    """FedAvg with a quadratically regularised geometric median in the place of the mean.

    It aggregates as `licchavi_server.QRGM` does. A client that knows its uncertainty appends one
    more array for each of the model's, and sets its metric "uncertainty" to "variance" or
    "samples".

    Args:
        resilience: As for `licchavi_server.QRGM`.
        voting_rights: A mapping or function from `ClientProxy.cid` to voting right, equal by
            default. They take the place of ``num_examples``, also in what the hooks receive.
        **kwargs: As for `FedAvg`.

    Attributes:
        reports: A `RoundReport` for each round of training.
    """

    def __init__(
        self,
        *,
        resilience: float | None = None,
        voting_rights: VotingRights[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.reports: dict[int, RoundReport[str]] = {}
        self._rules = Rules[str](resilience, voting_rights)
        self._sent: dict[int, Upload] = {}

    def __repr__(self) -> str:
        return f"QRGM(resilience={self._rules.resilience}, accept_failures={self.accept_failures})"

    def initialize_parameters(self, client_manager: ClientManager) -> Parameters | None:
        """``initial_parameters``, or else a typical client's: Flower would trust a random one."""
        given = super().initialize_parameters(client_manager)
        if given is not None:
            return given
        client_manager.wait_for(self.min_available_clients, timeout=86400)
        clients = client_manager.sample(*self.num_fit_clients(client_manager.num_available()))
        with ThreadPoolExecutor() as pool:
            uploads = list(pool.map(_initial_upload, clients))
        chosen = elect(uploads, [self._rules.right_of(client.cid) for client in clients])
        return Parameters(list(chosen.arrays.values()) if chosen else [], "numpy.ndarray")

    def configure_fit(
        self, server_round: int, parameters: Parameters, client_manager: ClientManager
    ) -> list[tuple[ClientProxy, FitIns]]:
        """Sample clients as FedAvg does, and remember the global model."""
        self._sent = {server_round: Upload(_numbered(parameters.tensors))}
        return super().configure_fit(server_round, parameters, client_manager)

    def aggregate_fit(
        self,
        server_round: int,
        results: list[tuple[ClientProxy, FitRes]],
        failures: list[tuple[ClientProxy, FitRes] | BaseException],
    ) -> tuple[Parameters | None, dict[str, Scalar]]:
        """The next global model, or None to keep the same one, and the round's metrics."""
        if failures and not self.accept_failures:
            return None, {}
        ballots = self._collect(results, failures)
        sent = self._sent.get(server_round)
        tensors, report = ballots.train(Model(sent.arrays) if sent else None, _unpack)
        self.reports[server_round] = report
        parameters = ndarrays_to_parameters(list(tensors.values())) if tensors else None
        return parameters, {
            **_metrics(ballots, self.fit_metrics_aggregation_fn),
            **report.metrics(),
        }

    def aggregate_evaluate(
        self,
        server_round: int,
        results: list[tuple[ClientProxy, EvaluateRes]],
        failures: list[tuple[ClientProxy, EvaluateRes] | BaseException],
    ) -> tuple[float | None, dict[str, Scalar]]:
        """The median loss, and the median of each metric or what the hook makes of them."""
        if failures and not self.accept_failures:
            return None, {}
        ballots = self._collect(results, failures)
        losses = [{"loss": result.loss} for result in ballots.replies.values()]
        loss = median_metrics(losses, list(ballots.rights.values())).get("loss")
        metrics = _metrics(ballots, self.evaluate_metrics_aggregation_fn)
        return loss if isinstance(loss, float) else None, metrics

    def _collect(
        self,
        results: list[tuple[ClientProxy, _Result]],
        failures: list[tuple[ClientProxy, _Result] | BaseException],
    ) -> Round[str, _Result]:
        ballots: Round[str, _Result] = Round(self._rules)
        for failure in failures:
            if isinstance(failure, tuple):
                ballots.reject(failure[0].cid, f"it failed: {quoted(failure[1].status.message)}")
        for client, result in results:
            ballots.admit(client.cid, result)
        return ballots


def _numbered(tensors: Sequence[bytes]) -> dict[str, bytes]:
    return {str(index): tensor for index, tensor in enumerate(tensors)}


def _initial_upload(client: ClientProxy) -> Upload:
    try:
        result = client.get_parameters(GetParametersIns({}), _INITIAL_TIMEOUT, group_id=0)
    except Exception:  # Whatever the transport raises, the other clients will do.
        return Upload({})
    return Upload(_numbered(result.parameters.tensors if result.status.code == Code.OK else []))


def _unpack(result: FitRes) -> Upload:
    tensors, kind = result.parameters.tensors, result.metrics.get(_UNCERTAINTY)
    if kind not in ("variance", "samples"):
        return Upload(_numbered(tensors))
    half, odd = divmod(len(tensors), 2)
    if odd:
        raise InputError("with its uncertainty, it must hold two arrays for each of the model's")
    arrays, more = _numbered(tensors[:half]), _numbered(tensors[half:])
    return Upload(arrays, variance=more) if kind == "variance" else Upload(arrays, samples=more)


def _metrics(ballots: Round[str, _Result], hook: MetricsAggregationFn | None) -> dict[str, Scalar]:
    reports = [result.metrics for result in ballots.replies.values()]
    rights = [ballots.rights[client] for client in ballots.replies]
    if hook is None:
        return {n: v for n, v in median_metrics(reports, rights).items() if isinstance(v, float)}
    complete, names = conforming(reports, rights)
    pairs = [(rights[i], {n: v for n, v in reports[i].items() if n in names}) for i in complete]
    # The hook's type says int, but a weight is all that it is.
    return hook(pairs) if pairs else {}  # type: ignore[arg-type]
