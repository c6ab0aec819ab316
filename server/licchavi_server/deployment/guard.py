"""The checks that a federation adds to Flower's SuperLink, as two middlewares.

Flower proves that a request comes from a registered key. It does not ask its control routes for
a login, check that a message comes from the node that it names, or limit the size of a reply.
"""

import hmac
import logging
from base64 import b64decode
from dataclasses import dataclass

from flwr.common.constant import HEARTBEAT_DEFAULT_INTERVAL, NOOP_ACCOUNT_NAME, NOOP_FLWR_AID
from flwr.proto.control_pb2 import StartRunRequest
from flwr.proto.fleet_pb2 import ActivateNodeRequest, PushMessagesRequest
from flwr.proto.message_pb2 import PushObjectRequest
from flwr.proto.runtime_pb2 import PushAppMessagesRequest
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER
from flwr.supercore.inflatable.inflatable_object import iterate_object_tree
from flwr.superlink.dependencies.linkstate import get_linkstate
from flwr.superlink.routers.fleet.node_auth import authenticate_node
from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.roster import Roster, fingerprint
from licchavi_server.deployment.routes import (
    FLEET,
    MAX_REPLY_OBJECTS,
    NOT_ENROLLED,
    OPERATOR_HEADER,
    SMALL_REQUESTS,
)

_log = logging.getLogger("flwr")


@dataclass
class _Allowance:
    """The bytes that one node may still upload in reply to one message."""

    node: int
    left: int


class Guard:
    """Its state changes on the server's event loop only, so it needs no lock."""

    def __init__(self, federation: Federation, max_reply_bytes: int) -> None:
        self._roster = federation.roster
        self._secret = federation.secret.read_bytes()
        self._max_reply_bytes = max_reply_bytes
        self._roster_stamp = (0, 0, 0)
        self._rights: dict[str, float] = {}
        self._by_message: dict[str, _Allowance] = {}
        self._by_node: dict[int, _Allowance] = {}

    async def admit(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        """Before the body is read: fleet routes need an enrolled key, all others the secret."""
        path = request.scope["path"]
        if not path.startswith(FLEET):
            shown = request.headers.get(OPERATOR_HEADER, "").encode()
            if not hmac.compare_digest(shown, self._secret):
                return _refusal(403, "Only the operator may use this route.")
            return await proceed(request)
        try:
            key = b64decode(request.headers.get(FLEET_HTTP_PUBLIC_KEY_HEADER, ""))
            right = self._voting_rights().get(fingerprint(key))
            if right is None:
                return _refusal(401, NOT_ENROLLED)
            if path not in SMALL_REQUESTS:  # For those, Flower's own check comes soon enough.
                _check_signature(request, key)
        except (ValueError, HTTPException):
            return _refusal(401, "The signature is invalid, or the device's clock is wrong.")
        request.state.public_key, request.state.voting_right = key, right
        return await proceed(request)

    async def bind(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        """After Flower has tied the request to its node: allow only replies that were asked for."""
        match getattr(request.state, "protobuf_request", None):
            case StartRunRequest():
                self._by_message.clear()
                self._by_node.clear()
            case PushAppMessagesRequest() as sent:
                for message in sent.messages_list:
                    allowance = _Allowance(message.metadata.dst_node_id, self._max_reply_bytes)
                    self._by_message[message.metadata.message_id] = allowance
            case ActivateNodeRequest() as activation:
                _make_ready(request, activation.public_key)
            case PushMessagesRequest() as reply:
                if not self._begin(reply):
                    return _refusal(400, "A node may only reply to a message that it was sent.")
                if not self._charge(reply.node.node_id, reply.ByteSize()):
                    return _refusal(413, "The reply is too large.")
            case PushObjectRequest() as part if request.scope["path"].startswith(FLEET):
                if not self._charge(part.node.node_id, part.ByteSize()):
                    return _refusal(413, "The reply is too large.")
        return await proceed(request)

    def _begin(self, reply: PushMessagesRequest) -> bool:
        """Open the upload of a reply, if it answers a message to the authenticated node."""
        if not len(reply.messages_list) == len(reply.message_object_trees) == 1:
            return False
        metadata, tree = reply.messages_list[0].metadata, reply.message_object_trees[0]
        allowance = self._by_message.get(metadata.reply_to_message_id)
        if (
            allowance is None
            or not allowance.node == metadata.src_node_id == reply.node.node_id
            or tree.object_id != metadata.message_id
            or len(list(iterate_object_tree(tree))) > MAX_REPLY_OBJECTS
        ):
            return False
        self._by_node[allowance.node] = allowance
        return True

    def _charge(self, node: int, size: int) -> bool:
        allowance = self._by_node.get(node)
        if allowance is None or size > allowance.left:
            return False
        allowance.left -= size
        return True

    def _voting_rights(self) -> dict[str, float]:
        """By fingerprint. While the roster is unreadable, nobody is enrolled."""
        try:
            status = self._roster.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
            if stamp != self._roster_stamp:
                self._roster_stamp, self._rights = stamp, {}
                devices = Roster.read(self._roster).devices
                self._rights = {device.key: device.voting_right for device in devices}
        except (OSError, ValueError) as error:
            _log.error("Refusing every device: %s", error)
            return {}
        return self._rights


def _check_signature(request: Request, public_key: bytes) -> None:
    """Flower's check, which needs a parsed body. An activation is the one that names a key."""
    request.state.protobuf_request = ActivateNodeRequest(public_key=public_key)
    authenticate_node(request)
    del request.state.protobuf_request


def _make_ready(request: Request, public_key: bytes) -> None:
    """Register an enrolled key on first contact, and let a crashed device come straight back."""
    state = get_linkstate(request)
    node = state.get_node_id_by_public_key(public_key)
    if node is None:
        state.create_node(NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, public_key, HEARTBEAT_DEFAULT_INTERVAL)
    else:
        state.deactivate_node(node)


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)
