"""Answering a SuperNode's messages with a ClientApp that is installed on the device.

This stands in for Flower's SuperExec, which would run whatever code the server sends.
"""

from collections.abc import Callable

import httpx
from flwr.app import Context, Error, Message
from flwr.common.constant import ErrorCode, SubStatus
from flwr.proto.runtime_pb2 import AcquireTaskRequest, SendTaskHeartbeatRequest
from flwr.supercore.constant import TaskType
from flwr.supercore.heartbeat import HeartbeatSender
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor, SuperExecAuthHttpInterceptor
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supernode.runtime.run_clientapp import pull_task_input, push_message, push_task_output


class Runtime:
    """The runtime API of a local SuperNode that runs with `--isolation process` and `secret`."""

    def __init__(self, port: int, secret: bytes) -> None:
        self._url = f"http://127.0.0.1:{port}"
        proof = SuperExecAuthHttpInterceptor(
            master_secret=secret, protected_methods={"/flwr.proto.Runtime/AcquireTask"}
        )
        self._tasks = RuntimeHttpClient(self._url, interceptors=[proof], verify=False)

    def answer(
        self, app: Callable[[Message, Context], Message], on_error: Callable[[Exception], None]
    ) -> bool:
        """Answer one message, if one is waiting. If this raises, restart the SuperNode.

        An exception of `app` may quote an answer, so it goes to `on_error` and not to the server.
        """
        kinds = [TaskType.CLIENT_APP, TaskType.AGENT_APP]
        try:
            token = self._tasks.AcquireTask(AcquireTaskRequest(supported_task_types=kinds)).token
        except httpx.HTTPError:  # The SuperNode is starting or stopping.
            return False
        if not token:
            return False
        proof = RuntimeTokenHttpInterceptor(token)
        with RuntimeHttpClient(self._url, interceptors=[proof], verify=False) as client:
            heartbeat = HeartbeatSender(lambda: _beat(client))
            heartbeat.start()
            try:
                message, context, _, _ = pull_task_input(client)
                try:
                    reply = app(message, context)
                except Exception as error:
                    on_error(error)
                    failure = Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, "The device failed.")
                    reply = Message(failure, reply_to=message)
                push_message(client, reply, context)
            finally:
                heartbeat.stop()
            push_task_output(client, context, SubStatus.COMPLETED, "")
        return True

    def __enter__(self) -> "Runtime":
        return self

    def __exit__(self, *exception: object) -> None:
        self._tasks.close()


def _beat(client: RuntimeHttpClient) -> bool:
    """Keep a long task alive. Flower's own heartbeat would end the process on a refusal."""
    try:
        return client.SendTaskHeartbeat(SendTaskHeartbeatRequest()).success
    except httpx.HTTPError:
        return False
