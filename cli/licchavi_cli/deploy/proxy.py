"""nginx, as the only way in for devices."""

import os
import resource
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from licchavi.errors import InputError
from licchavi_cli.deploy.processes import Child, running
from licchavi_server.deployment import routes
from licchavi_server.deployment.address import Address
from licchavi_server.deployment.folder import Federation
from licchavi_server.deployment.settings import Settings

# Every path is relative to a scratch folder, so nginx needs no privileges and no quoting.
# Bodies are streamed in both directions, because nginx would spool large ones to disk.
_CONFIGURATION = """\
daemon off;
pid nginx.pid;
error_log stderr crit;
worker_processes 1;
worker_rlimit_nofile {files};
worker_shutdown_timeout 2s;
events {{ worker_connections {connections}; }}

http {{
    access_log off;
    server_tokens off;
    client_body_temp_path spool;
    proxy_temp_path spool;
    fastcgi_temp_path spool;
    uwsgi_temp_path spool;
    scgi_temp_path spool;

    upstream superlink {{
        server {upstream};
        keepalive 32;
        keepalive_timeout 60s;
    }}

    limit_conn_zone $binary_remote_addr zone=addresses:10m;

    server {{
{listen}
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        ssl_protocols TLSv1.3;
        client_header_timeout 15s;
        client_body_timeout 30s;
        client_max_body_size 64k;
        limit_conn addresses 256;

        proxy_http_version 1.1;
        proxy_request_buffering off;
        proxy_buffering off;
        proxy_set_header Connection "";
        proxy_set_header {operator_header} "";
        proxy_ssl_protocols TLSv1.3;
        proxy_ssl_verify on;
        proxy_ssl_name localhost;
        proxy_ssl_trusted_certificate ca.crt;

{locations}
        location = /health {{ return 204; }}
        location / {{ return 403; }}
    }}
}}
"""


def find_nginx() -> str:
    folders = [os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"]
    nginx = shutil.which("nginx", path=os.pathsep.join(folders))
    if nginx is None:
        raise InputError(
            "The server needs nginx, which keeps devices away from its control routes. Install it "
            "with `apt install nginx-light`, `dnf install nginx` or `brew install nginx`. "
            "The system's nginx service need not run."
        )
    return nginx


def listening_hosts(settings: Settings, listen: str | None) -> list[str]:
    """Every interface, unless `listen` names one or the federation's address is on loopback."""
    public = Address.parse(settings.address)
    if listen is not None:
        return [listen]
    if public.is_loopback:
        return ["127.0.0.1" if public.host.lower() == "localhost" else public.host]
    return ["0.0.0.0", "::"] if socket.has_dualstack_ipv6() else ["0.0.0.0"]


def configuration(settings: Settings, listen: str | None, superlink_host: str) -> str:
    """nginx.conf. Each route is matched exactly and forwarded under its fixed name, so no
    spelling of a path that a device chooses ever reaches the SuperLink."""

    def location(path: str, method: str, extra: str = "") -> str:
        return (
            f"        location = {path} {{\n"
            f"            if ($request_method != {method}) {{ return 403; }}\n"
            f"            proxy_pass https://superlink{path};{extra}\n"
            "        }"
        )

    locations = [location(path, "POST") for path in routes.SMALL_REQUESTS]
    locations += [
        location(routes.UPLOAD, "POST", f" client_max_body_size {settings.max_reply_bytes};"),
        location(routes.PUBLISHED_MODEL, "GET"),
    ]
    port = Address.parse(settings.address).port
    hosts = listening_hosts(settings, listen)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    files = hard_limit if 0 < hard_limit < 32768 else 32768
    return _CONFIGURATION.format(
        files=files,
        connections=files - 32,
        upstream=_checked(superlink_host, settings.superlink_port),
        listen="\n".join(f"        listen {_checked(host, port)} ssl;" for host in hosts),
        operator_header=routes.OPERATOR_HEADER,
        locations="\n".join(locations),
    )


@contextmanager
def running_proxy(federation: Federation, text: str) -> Iterator[Child]:
    """Run nginx with the configuration `text`."""
    with tempfile.TemporaryDirectory(prefix="licchavi-proxy-") as scratch:
        folder = Path(scratch)
        (folder / "nginx.conf").write_text(text)
        (folder / "server.pem").symlink_to(federation.identity)
        (folder / "ca.crt").symlink_to(federation.authority)
        command = [find_nginx(), "-e", "stderr", "-p", scratch, "-c", f"{scratch}/nginx.conf"]
        with running(command) as nginx:
            yield nginx


def _checked(host: str, port: int) -> Address:
    return Address.parse(str(Address(host, port)))
