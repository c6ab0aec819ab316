"""The strategy for Flower's Message API."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from logging import INFO
from typing import Any

from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.common import log
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg
from flwr.serverapp.strategy.strategy_utils import aggregate_metricrecords

from licchavi.errors import InputError
from licchavi_server.dropin.metrics import conforming, median_metrics
from licchavi_server.dropin.model import Model, Upload
from licchavi_server.dropin.rounds import Round, RoundReport, Rules, VotingRights
from licchavi_server.dropin.tensors import quoted

_VARIANCE, _SAMPLES = "variance", "samples"


@dataclass(frozen=True)
class _Sent:
    """What the server asked in a round. A Grid gives the messages their ids as it sends them."""

    server_round: int | None = None
    messages: list[Message] = field(default_factory=list)
    arrays: ArrayRecord | None = None


class QRGM(FedAvg):
    """FedAvg with a quadratically regularised geometric median in the place of the mean.

    Clients need no change. One that knows its uncertainty may add an ArrayRecord named
    "variance", with arrays shaped like the model's, or "samples", with one more leading axis.

    Args:
        *args: As for `FedAvg`.
        resilience: By default, it follows the median size of the updates, and updates that are
            far from the majority or copy each other lose weight. Given a number W, the result is
            exactly eq. 1, and a client with voting right w moves it by at most w / W.
        voting_rights: A mapping or function from node id to voting right, equal by default.
            They take the place of "num-examples", also in what the metrics hooks receive.
        **kwargs: As for `FedAvg`.

    Attributes:
        reports: A `RoundReport` for each round of training.
    """

    def __init__(
        self,
        *args: Any,
        resilience: float | None = None,
        voting_rights: VotingRights[int] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.reports: dict[int, RoundReport[int]] = {}
        self._rules = Rules[int](resilience, voting_rights)
        self._training = self._evaluation = _Sent()

    def summary(self) -> None:
        """Log the strategy's settings."""
        resilience, rights = self._rules.resilience, self._rules.voting_rights
        log(INFO, "\t├──> QRGM settings:")
        log(INFO, "\t│\t├── Resilience: %s", "automatic" if resilience is None else resilience)
        log(INFO, "\t│\t└── Voting rights: %s", "equal" if rights is None else "set by the server")
        super().summary()

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """Sample nodes as FedAvg does, and remember the global model."""
        messages = list(super().configure_train(server_round, arrays, config, grid))
        self._training = _Sent(server_round, list(messages), ArrayRecord(dict(arrays)))
        return messages

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """The next global model, or the same one if no reply counts, and the round's metrics."""
        sent = self._training if self._training.server_round == server_round else _Sent()
        ballots = self._collect(sent, replies)
        if not (sent.messages or ballots.replies or ballots.rejected):
            return None, None
        model = None if sent.arrays is None else Model(_payloads(sent.arrays))
        tensors, report = ballots.train(model, self._unpack)
        self.reports[server_round] = report
        metrics = self._metrics(ballots, self.train_metrics_aggr_fn) or MetricRecord()
        arrays = ArrayRecord({n: Array(t) for n, t in tensors.items()}) if tensors else sent.arrays
        return arrays, MetricRecord({**metrics, **report.metrics()})

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """Sample nodes as FedAvg does."""
        messages = list(super().configure_evaluate(server_round, arrays, config, grid))
        self._evaluation = _Sent(server_round, list(messages))
        return messages

    def aggregate_evaluate(
        self, server_round: int, replies: Iterable[Message]
    ) -> MetricRecord | None:
        """The median of each metric, or what the hook makes of them."""
        sent = self._evaluation if self._evaluation.server_round == server_round else _Sent()
        return self._metrics(self._collect(sent, replies), self.evaluate_metrics_aggr_fn)

    def _collect(self, sent: _Sent, replies: Iterable[Message]) -> Round[int, RecordDict]:
        ballots = Round[int, RecordDict](self._rules)
        asked = {message.metadata.dst_node_id for message in sent.messages}
        addressees = {m.metadata.message_id: m.metadata.dst_node_id for m in sent.messages}
        addressees.pop("", None)  # Not every Grid names its messages in place.
        for reply in replies:
            # The message that it answers names the node more reliably than its own word does.
            node = addressees.get(reply.metadata.reply_to_message_id, reply.metadata.src_node_id)
            if reply.has_error():
                ballots.reject(node, f"it failed: {quoted(reply.error.reason)}")
            elif asked and node not in asked:
                ballots.reject(node, "it was not asked in this round")
            else:
                ballots.admit(node, reply.content)
        return ballots

    def _unpack(self, content: RecordDict) -> Upload:
        records = dict(content.array_records)
        variance, samples = (
            {} if name == self.arrayrecord_key else _payloads(records.pop(name, ArrayRecord()))
            for name in (_VARIANCE, _SAMPLES)
        )
        if len(records) != 1:
            raise InputError(f"it holds {len(records)} ArrayRecords instead of one")
        return Upload(_payloads(*records.values()), variance, samples)

    def _metrics(
        self,
        ballots: Round[int, RecordDict],
        hook: Callable[[list[RecordDict], str], MetricRecord],
    ) -> MetricRecord | None:
        contents, key = list(ballots.replies.values()), self.weighted_by_key
        if not contents:
            return None
        rights = [ballots.rights[node] for node in ballots.replies]
        reports = [
            {n: v for record in c.metric_records.values() for n, v in record.items() if n != key}
            for c in contents
        ]
        if hook is aggregate_metricrecords:
            return MetricRecord({**median_metrics(reports, rights)})
        complete, names = conforming(reports, rights)
        if not complete:
            return None
        labels = [next(iter(contents[index].metric_records), "metrics") for index in complete]
        label = max(labels, key=labels.count)
        records = []
        for index in complete:
            metrics = {n: v for n, v in reports[index].items() if n in names}
            record = RecordDict({**contents[index].array_records, **contents[index].config_records})
            record[label] = MetricRecord({**metrics, key: rights[index]})
            records.append(record)
        return hook(records, key)


def _payloads(record: ArrayRecord) -> dict[str, bytes]:
    return {name: array.data for name, array in record.items()}
