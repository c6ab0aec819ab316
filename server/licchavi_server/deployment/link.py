"""The operator's connection to the SuperLink: Flower's control and runtime APIs."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from zipfile import ZipFile

import httpx
from flwr.app import Message
from flwr.app.message import remove_content_from_message
from flwr.common.constant import SUPERLINK_NODE_ID, Status
from flwr.common.serde import message_to_proto, run_from_proto
from flwr.proto import control_pb2, message_pb2, runtime_pb2
from flwr.proto.fab_pb2 import Fab
from flwr.proto.node_pb2 import Node, NodeInfo
from flwr.supercore.constant import NodeStatus, TaskType
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.heartbeat import HeartbeatSender
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects, get_object_tree
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor
from flwr.supercore.protobuf.client import ProtobufCall, ProtobufRequestContext
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supercore.task_identity import TaskIdentity

from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.roster import fingerprint
from licchavi_server.deployment.routes import OPERATOR_HEADER

# Flower needs a bundle to open a run. It holds no code, and neither side loads what it names.
_BUNDLE = b"""
[project]
name = "covariant-licchavi"
version = "1.0.0"
description = "Covariant Licchavi"
license = "Apache-2.0"

[tool.flwr.app]
publisher = "licchavi"

[tool.flwr.app.components]
serverapp = "licchavi_server.deployment.run:coordinate"
clientapp = "licchavi_client.device:Device"
"""


class Link:
    """Calls raise `httpx.HTTPError` when the SuperLink is not there."""

    def __init__(self, federation: Federation, port: int) -> None:
        self._url = f"https://127.0.0.1:{port}"
        self._trust = ssl.create_default_context(cafile=federation.authority)
        self._secret = federation.secret.read_text()

    def intercept(self, context: ProtobufRequestContext, call_next: ProtobufCall) -> httpx.Response:
        """Show the operator's secret. Flower's clients call this for each request."""
        context.request.headers[OPERATOR_HEADER] = self._secret
        return call_next(context)

    def online(self) -> dict[str, NodeInfo]:
        """The connected nodes, by fingerprint."""
        with self._control() as control:
            nodes = control.ListNodes(control_pb2.ListNodesRequest()).nodes_info
        return {fingerprint(n.public_key): n for n in nodes if n.status == NodeStatus.ONLINE}

    @contextmanager
    def open_run(self) -> Iterator["OpenRun"]:
        """Start a Flower run with this process as its ServerApp. Leaving erases its messages."""
        self._stop_runs()
        try:
            bundle = BytesIO()
            with ZipFile(bundle, "w") as archive:
                archive.writestr("pyproject.toml", _BUNDLE)
            with self._control() as control:
                control.StartRun(control_pb2.StartRunRequest(fab=Fab(content=bundle.getvalue())))
            with self._runtime() as runtime:
                wanted = runtime_pb2.AcquireTaskRequest(supported_task_types=[TaskType.SERVER_APP])
                token = runtime.AcquireTask(wanted).token
            with self._runtime(RuntimeTokenHttpInterceptor(token)) as runtime:
                run = OpenRun(runtime)
                heartbeat = HeartbeatSender(run.beat)
                heartbeat.start()
                try:
                    yield run
                finally:
                    heartbeat.stop()
        finally:
            with suppress(httpx.HTTPError):
                self._stop_runs()

    def _stop_runs(self) -> None:
        with self._control() as control:
            for run_id, run in control.ListRuns(control_pb2.ListRunsRequest()).run_dict.items():
                if run.status.status != Status.FINISHED:
                    control.StopRun(control_pb2.StopRunRequest(run_id=run_id))

    def _control(self) -> ControlHttpClient:
        return ControlHttpClient(self._url, interceptors=[self], verify=self._trust)

    def _runtime(self, *token: RuntimeTokenHttpInterceptor) -> RuntimeHttpClient:
        return RuntimeHttpClient(self._url, interceptors=[self, *token], verify=self._trust)


class OpenRun:
    """The runtime API within one run. No call waits for a device."""

    def __init__(self, runtime: RuntimeHttpClient) -> None:
        self._runtime = runtime
        self._node = Node(node_id=SUPERLINK_NODE_ID)
        task = runtime.PullTaskInput(runtime_pb2.PullTaskInputRequest())
        self.run = run_from_proto(task.run)
        TaskIdentity.task_id = task.task_id
        TaskIdentity.run_id = self.run.run_id
        TaskIdentity.node_id = SUPERLINK_NODE_ID

    def beat(self) -> bool:
        try:
            return self._runtime.SendTaskHeartbeat(runtime_pb2.SendTaskHeartbeatRequest()).success
        except httpx.HTTPError:
            return False

    def online(self) -> dict[str, NodeInfo]:
        """The connected nodes, by fingerprint."""
        nodes = self._runtime.GetNodes(runtime_pb2.GetNodesRequest()).nodes
        return {fingerprint(node.public_key): node for node in nodes}

    def send(self, message: Message) -> str:
        """Queue a message, and return its id."""
        tree = get_object_tree(message)
        header = message_to_proto(remove_content_from_message(message))
        header.metadata.message_id = tree.object_id
        queued = self._runtime.PushMessages(
            runtime_pb2.PushAppMessagesRequest(messages_list=[header], message_object_trees=[tree])
        )
        objects = get_all_nested_objects(message)
        for object_id in queued.objects_to_push:
            self._runtime.PushObject(
                message_pb2.PushObjectRequest(
                    node=self._node,
                    run_id=self.run.run_id,
                    session_id=queued.session_id,
                    object_id=object_id,
                    object_content=objects[object_id].deflate(),
                )
            )
        return tree.object_id

    def announced(self, message_ids: Sequence[str]) -> list[message_pb2.Metadata]:
        """The replies announced since the last call. Their content may arrive later, or never."""
        request = runtime_pb2.PullAppMessagesRequest(message_ids=message_ids)
        return [reply.metadata for reply in self._runtime.PullMessages(request).messages_list]

    def fetch(self, object_id: str) -> bytes:
        """One object of a reply, or nothing if it has not been uploaded."""
        request = message_pb2.PullObjectRequest(
            node=self._node, run_id=self.run.run_id, object_id=object_id
        )
        return self._runtime.PullObject(request).object_content

    def erase(self, message_id: str) -> None:
        self._runtime.ConfirmMessageReceived(
            message_pb2.ConfirmMessageReceivedRequest(
                node=self._node, run_id=self.run.run_id, message_object_id=message_id
            )
        )
