"""What this project's Grids have in common."""

from abc import ABC

from flwr.app import Message, RecordDict
from flwr.serverapp import Grid


class OwnGrid(Grid, ABC):
    """A Grid that carries messages itself, and so has to make and name them."""

    def create_message(
        self,
        content: RecordDict,
        message_type: str,
        dst_node_id: int,
        group_id: str,
        ttl: float | None = None,
    ) -> Message:
        """Create a message, as the `Message` constructor does."""
        return Message(content, dst_node_id, message_type, ttl=ttl, group_id=group_id)


def set_message_id(message: Message, message_id: str) -> None:
    """Name a message in place, as Flower's own Grids do. It has no public way to."""
    vars(message.metadata)["_message_id"] = message_id
