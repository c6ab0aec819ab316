"""A real SuperLink behind a real nginx, with nodes that the tests steer request by request."""

import http.client
import itertools
import time

import httpx
import numpy as np
import pytest
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from flwr.app import ArrayRecord, ConfigRecord, Error, Message, RecordDict
from flwr.app.message import remove_content_from_message
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto import control_pb2, fleet_pb2, message_pb2
from flwr.proto.node_pb2 import Node as NodeId
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects, get_object_tree
from flwr.supercore.primitives.asymmetric import public_key_to_bytes
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from licchavi_cli.deploy.invitation import Invitation
from licchavi_cli.deploy.membership import Membership, NotAdmitted
from licchavi_server.deployment import roster
from licchavi_server.deployment.address import Address
from licchavi_server.deployment.grid import EnrolledGrid
from licchavi_server.deployment.link import Link
from licchavi_server.deployment.routes import OPERATOR_HEADER

LIMIT = 100_000
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def site(shared_site):
    return shared_site.create(max_reply_bytes=LIMIT).start()


@pytest.fixture
def link(site):
    with Link(site.federation, site.settings.superlink_port).open_run() as run:
        yield run


def trust(site):
    return Invitation.read(site.federation.invitation).trust()


def refused(status):
    return pytest.raises(httpx.HTTPStatusError, match=f"'{status} ")


class Node:
    def __init__(self, site, enrolled=True):
        name = f"node-{next(NUMBERS)}"
        (site.root / name).mkdir()
        self.membership = Membership(site.root / name, Invitation.read(site.federation.invitation))
        self.device = roster.Enrolment(name=name, key=self.membership.fingerprint, voting_right=1)
        if enrolled:
            roster.enrol(site.federation, self.device)
        key = load_ssh_private_key(self.membership.key_file.read_bytes(), None)
        self.public_key = public_key_to_bytes(key.public_key())
        self.fleet = FleetHttpClient(
            f"https://{site.settings.address}",
            interceptors=[NodeAuthHttpInterceptor(key, key.public_key())],
            verify=trust(site),
        )

    def connect(self):
        request = fleet_pb2.ActivateNodeRequest(public_key=self.public_key, heartbeat_interval=600)
        self.id = NodeId(node_id=self.fleet.ActivateNode(request).node_id)
        return self

    def receive(self):
        pulled = self.fleet.PullMessages(fleet_pb2.PullMessagesRequest(node=self.id))
        return message_from_proto(pulled.messages_list[0])

    def announce(self, message):
        header = message_to_proto(remove_content_from_message(message))
        header.metadata.message_id = message.object_id
        request = fleet_pb2.PushMessagesRequest(
            node=self.id, messages_list=[header], message_object_trees=[get_object_tree(message)]
        )
        return self.fleet.PushMessages(request)

    def send(self, message):
        session = self.announce(message)
        objects = get_all_nested_objects(message)
        for object_id in session.objects_to_push:
            request = message_pb2.PushObjectRequest(
                node=self.id,
                run_id=message.metadata.run_id,
                session_id=session.session_id,
                object_id=object_id,
                object_content=objects[object_id].deflate(),
            )
            self.fleet.PushObject(request)


def content(*payloads):
    return RecordDict({str(at): ConfigRecord({"x": x}) for at, x in enumerate(payloads)})


def ask(link, *nodes):
    grid = EnrolledGrid(link, [node.device for node in nodes])
    return grid, grid.push_messages(questions(grid))


def questions(grid):
    return [Message(content("question"), node, "query") for node in grid.get_node_ids()]


def test_registering_a_key_or_submitting_a_run_needs_the_operator(site):
    key = Node(site, enrolled=False).public_key
    for address in (site.settings.address, f"127.0.0.1:{site.settings.superlink_port}"):
        with ControlHttpClient(f"https://{address}", verify=trust(site)) as control:
            with refused(403):
                control.RegisterNode(control_pb2.RegisterNodeRequest(public_key=key))
            with refused(403):
                control.StartRun(control_pb2.StartRunRequest())
    with refused(403):
        Node(site).fleet.RegisterNode(fleet_pb2.RegisterNodeFleetRequest(public_key=key))


@pytest.mark.parametrize(
    "path",
    [
        "/v1/control/list-nodes",
        "/v1/runtime/acquire-task",
        "/docs",
        "/v1/fleet/../control/list-nodes",
        "/v1/fleet/%2e%2e/control/list-nodes",
        "/v1/fleet/%252e%252e/control/list-nodes",
        "/v1/fleet/..%2fcontrol/list-nodes",
        "/v1/fleet/..;/control/list-nodes",
        "/v1/fleet/..\\control/list-nodes",
        "/v1/fleet/get-run/../../control/list-nodes",
        "//v1/control/list-nodes",
        "/v1/control/list-nodes?/../../fleet/get-run",
        "/v1/control/list-nodes#/../../fleet/get-run",
        "/v1/fleet/get-run%20HTTP/1.1%0d%0a%0d%0aPOST%20/v1/control/list-nodes",
    ],
)
def test_the_proxy_itself_refuses_every_other_path_even_with_the_secret(site, path):
    status, body = post(site, path)
    assert status == 403
    assert b"nginx" in body


def test_a_path_that_normalises_to_a_fleet_route_arrives_as_that_route(site):
    status, body = post(site, "/v1/control/list-nodes%3f/../../fleet/get-run")
    assert (status, b"not enrolled" in body) == (401, True)


def post(site, path):
    connection = http.client.HTTPSConnection(
        *Address.parse(site.settings.address), context=trust(site)
    )
    headers = {
        OPERATOR_HEADER: site.federation.secret.read_text(),
        "content-type": "application/protobuf",
    }
    connection.request("POST", path, b"", headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_only_an_enrolled_key_is_admitted_and_only_until_it_is_revoked(site):
    node = Node(site, enrolled=False)
    with refused(401):
        node.connect()
    roster.enrol(site.federation, node.device)
    assert not node.membership.check_in().connected
    assert node.connect().membership.check_in().connected
    roster.revoke(site.federation, node.device.name)
    with refused(401):
        node.receive()
    with pytest.raises(NotAdmitted, match="Not enrolled"):
        node.membership.check_in()
    roster.enrol(site.federation, node.device)
    node.connect()


def test_a_public_key_alone_opens_nothing(site):
    owner, stranger = Node(site), Node(site, enrolled=False)
    headers = stranger.membership.credentials()
    headers["flwr-public-key"] = owner.membership.credentials()["flwr-public-key"]
    headers["content-type"] = "application/protobuf"
    body = fleet_pb2.ActivateNodeRequest(public_key=owner.public_key, heartbeat_interval=30)
    with httpx.Client(base_url=f"https://{site.settings.address}", verify=trust(site)) as client:
        assert client.get("/v1/fleet/published-model", headers=headers).status_code == 401
        request = {"headers": headers, "content": body.SerializeToString()}
        assert client.post("/v1/fleet/activate-node", **request).status_code == 401


def test_a_node_cannot_speak_for_another_node_or_for_the_server(site, link):
    honest, liar = Node(site).connect(), Node(site).connect()
    grid, ids = ask(link, honest, liar)
    question = honest.receive()
    with refused(400):
        liar.send(Message(content("forged"), reply_to=question))
    with refused(400):
        liar.send(Message(content("order"), honest.id.node_id, "query"))
    honest.send(Message(content("first"), reply_to=question))
    honest.send(Message(content("second"), reply_to=question))
    (reply,) = grid.pull_messages(ids)
    assert reply.content["0"]["x"] == "first"
    assert grid.devices[reply.metadata.src_node_id] == honest.device
    assert grid.pull_messages(ids) == []


@pytest.mark.parametrize("sizes", [[LIMIT + 1], [LIMIT // 2, LIMIT // 2 + 1]], ids=["one", "split"])
def test_an_oversized_reply_is_refused_and_delays_nobody(site, link, sizes):
    large, small = Node(site).connect(), Node(site).connect()
    grid, ids = ask(link, large, small)
    with refused(413):
        large.send(Message(content(*map(bytes, sizes)), reply_to=large.receive()))
    small.send(Message(content(bytes(LIMIT - 2000)), reply_to=small.receive()))
    (reply,) = grid.pull_messages(ids)
    assert grid.devices[reply.metadata.src_node_id] == small.device


def test_a_reply_that_is_never_uploaded_holds_one_round_until_its_deadline(site, link):
    node = Node(site).connect()
    waits = []

    def on_wait(number, names):
        if not waits:
            node.announce(Message(content("withheld"), reply_to=node.receive()))
        waits.append((number, names))

    grid = EnrolledGrid(link, [node.device], on_wait)
    started = time.monotonic()
    assert grid.send_and_receive(questions(grid), timeout=1) == []
    assert grid.send_and_receive(questions(grid), timeout=600) == []
    assert time.monotonic() - started < 60
    assert (waits[0], waits[-1]) == ((1, [node.device.name]), (2, []))


def test_late_and_restarted_nodes_get_the_message(site, link):
    late, restarted = Node(site), Node(site).connect()
    grid, ids = ask(link, late, restarted)
    restarted.receive()
    late.connect()
    restarted.connect()
    assert grid.pull_messages(ids) == []
    for node in (late, restarted):
        node.send(Message(content(node.device.name), reply_to=node.receive()))
    replies = grid.pull_messages(ids)
    assert [reply.metadata.reply_to_message_id for reply in replies] == ids
    assert [r.content["0"]["x"] for r in replies] == [late.device.name, restarted.device.name]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (RecordDict({"arrays": ArrayRecord([np.zeros(3)])}), "the reply is malformed"),
        (Error(2, "my answer is 5"), "the device reported an error"),
    ],
)
def test_a_strange_reply_becomes_an_error_in_the_servers_own_words(site, link, body, reason):
    node = Node(site).connect()
    grid, ids = ask(link, node)
    node.send(Message(body, reply_to=node.receive()))
    (reply,) = grid.pull_messages(ids)
    assert reply.error.reason == reason


def test_a_second_server_is_refused(site):
    assert "already running" in site.call("start", status=1)
