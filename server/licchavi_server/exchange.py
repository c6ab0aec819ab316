"""One round's requests, and the rule for which reply counts as a node's own."""

import secrets
from collections.abc import Iterable, Iterator, Mapping

from flwr.app import ConfigRecord, Error, Message

from licchavi_proto import records
from licchavi_proto.packing import ProtocolError

_NONCE_BYTES = 16
_LONGEST_REASON = 200


class Exchange:
    """Requests to some nodes, each with a fresh nonce, and what became of them.

    A reply belongs to the request that it names, whoever it claims to come from, and only if it
    returns that request's nonce. The first such reply is the node's one reply.

    Attributes:
        messages: The requests.
        faults: By node, why no reply counts. Complete once `payloads` has been read.
        heard: The nodes whose client answered, well or badly.
    """

    def __init__(
        self,
        message_type: str,
        server_round: int,
        broadcast: bytes,
        voting_rights: Mapping[int, float],
        config: ConfigRecord,
    ) -> None:
        shared = records.broadcast_record(broadcast)
        self._nonces = {node: secrets.token_bytes(_NONCE_BYTES) for node in voting_rights}
        self.messages: list[Message] = []
        for node, right in voting_rights.items():
            content = records.write_request(shared, self._nonces[node], right)
            if config:
                content["config"] = config
            self.messages.append(Message(content, node, message_type, group_id=str(server_round)))
        self.faults = dict.fromkeys(voting_rights, "no reply before the deadline")
        self.heard: set[int] = set()

    def payloads(self, replies: Iterable[Message]) -> Iterator[tuple[int, bytes]]:
        """Yield each node that replied, with its payload. Replies may stream in during sending."""
        unsent = [message.metadata for message in self.messages]
        waiting: dict[str, int] = {}
        for reply in replies:
            request_id = reply.metadata.reply_to_message_id
            if request_id not in waiting:  # A Grid names each message as it sends it.
                waiting |= {sent.message_id: sent.dst_node_id for sent in unsent if sent.message_id}
                unsent = [sent for sent in unsent if not sent.message_id]
            node = waiting.get(request_id)
            if node is None:
                continue
            if reply.has_error():
                self.faults[node] = _describe(reply.error)
                if reply.error.code == records.CLIENT_FAILED:
                    self.heard.add(node)
                continue
            try:
                nonce, payload = records.read_reply(reply.content)
                if not secrets.compare_digest(nonce, self._nonces[node]):
                    raise ProtocolError("the reply does not return this node's nonce")
            except ProtocolError as error:
                self.faults[node] = str(error)
                continue
            del waiting[request_id], self.faults[node]
            self.heard.add(node)
            yield node, payload


def _describe(error: Error) -> str:
    """A node's own words, cut short and on one harmless line."""
    reason = (error.reason or "no reason given")[:_LONGEST_REASON]
    return f"error {error.code}: " + "".join(c if c.isprintable() else " " for c in reason)
