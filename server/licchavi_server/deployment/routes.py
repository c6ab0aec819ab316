"""What the proxy, the SuperLink and their clients agree on."""

FLEET = "/v1/fleet/"

# Flower's fleet routes, without the two that add or remove a node.
SMALL_REQUESTS = tuple(
    FLEET + name
    for name in (
        "activate-node",
        "deactivate-node",
        "send-node-heartbeat",
        "pull-messages",
        "push-messages",
        "get-run",
        "get-fab",
        "pull-object",
        "confirm-message-received",
    )
)
UPLOAD = FLEET + "push-object"
PUBLISHED_MODEL = FLEET + "published-model"

OPERATOR_HEADER = "licchavi-operator"
VOTING_RIGHT_HEADER = "licchavi-voting-right"
CONNECTED_HEADER = "licchavi-connected"
NOT_ENROLLED = "This key is not enrolled."

# Flower sends a message, its RecordDict and each record as separate objects.
MAX_REPLY_OBJECTS = 8
