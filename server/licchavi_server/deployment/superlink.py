"""Flower's SuperLink with the guard: `python -m licchavi_server.deployment.superlink DIR HOST`.

It has no database, so replies stay in memory, and no SuperExec, so it runs no submitted code.
"""

import sys
from functools import partial
from pathlib import Path

import uvicorn
from flwr.supercore.constant import NodeStatus
from flwr.superlink.cli.flower_superlink import SuperLinkLifespan, _parse_superlink_lifespan_config
from flwr.superlink.dependencies.linkstate import get_linkstate
from flwr.superlink.main import create_app
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from licchavi.published import MODEL_FILE
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.guard import Guard
from licchavi_server.deployment.routes import CONNECTED_HEADER, PUBLISHED_MODEL, VOTING_RIGHT_HEADER
from licchavi_server.deployment.settings import Settings

# Longer than any client keeps an idle connection, so that the server never closes one in use.
_KEEP_ALIVE_SECONDS = 75


def serve(federation: Federation, host: str) -> None:
    """Serve until SIGINT or SIGTERM."""
    settings = Settings.read(federation.settings)
    sys.argv = [
        "flower-superlink",
        f"--host={host}",
        f"--port={settings.superlink_port}",
        f"--ssl-ca-certfile={federation.authority}",
        f"--ssl-certfile={federation.identity}",
        f"--ssl-keyfile={federation.identity}",
        "--enable-supernode-auth",
        "--isolation=process",
        "--disable-runtime-dependency-installation",
    ]
    app = create_app(_parse_superlink_lifespan_config(), SuperLinkLifespan)
    guard = Guard(federation, settings.max_reply_bytes)
    app.user_middleware.insert(0, Middleware(BaseHTTPMiddleware, dispatch=guard.admit))
    app.user_middleware.append(Middleware(BaseHTTPMiddleware, dispatch=guard.bind))
    app.add_route(PUBLISHED_MODEL, partial(_check_in, federation))
    uvicorn.run(
        app,
        host=host,
        port=settings.superlink_port,
        ssl_certfile=federation.identity,
        log_level="warning",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=2,
    )


def _check_in(federation: Federation, request: Request) -> Response:
    """Tell an admitted device whether its SuperNode is connected, and give it any newer model."""
    state = get_linkstate(request)
    node = state.get_node_id_by_public_key(request.state.public_key)
    online = node is not None and state.get_node_info(node_ids=[node], statuses=[NodeStatus.ONLINE])
    result = federation.published.resolve()
    right = str(request.state.voting_right)
    tag = f'"{result.name}/{right}"'
    headers = {CONNECTED_HEADER: "yes" if online else "no", VOTING_RIGHT_HEADER: right, "etag": tag}
    if not (result / MODEL_FILE).is_file():
        return Response(status_code=204, headers=headers)
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return FileResponse(result / MODEL_FILE, headers=headers)


if __name__ == "__main__":
    serve(Federation.open(Path(sys.argv[1])), sys.argv[2])
