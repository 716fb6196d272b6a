"""`serve`."""

import ipaddress
import socket
from collections.abc import Sequence

import click

from dynrep.theory import InputError, usable_cores

from ...extras import import_extra
from ...service.limits import Limits
from ..process import tell

_MOST_DEFAULT_WORKERS = 8


@click.command(context_settings={"show_default": True})
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 lets others in.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A further name to answer to, as behind a proxy."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), show_default="one per core, up to 8", help="Jobs at a time."
)
@click.option("--queue", type=click.IntRange(0), default=Limits.waiting, help="Requests that may wait.")
@click.option(
    "--time-limit", type=click.FloatRange(0.01, 86400), default=Limits.seconds, help="Seconds for a job."
)
def serve(
    port: int, host: str, allow_host: Sequence[str], workers: int | None, queue: int, time_limit: float
) -> None:
    """Serve the solver over HTTP, with a page to explore it.

    \b
    Example:
      dynrep serve --port 8000
      curl localhost:8000/v1/curve \\
          --json '{"scenario": {"rule": "perceptron", "alpha": 1}}'
    """
    uvicorn, service = import_extra("uvicorn", "serve"), import_extra("dynrep.service.app", "serve")
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    name = f"[{address}]" if ":" in address else address
    named = ipaddress.ip_address(address).is_loopback or allow_host
    hosts = {*service.LOOPBACK_NAMES, name, host.lower(), *map(str.lower, allow_host)} if named else None
    workers = workers or min(usable_cores(), _MOST_DEFAULT_WORKERS)
    app = service.create_app(workers, Limits(waiting=queue, seconds=time_limit), hosts)
    tell(f"Serving on http://{name}:{port} (Ctrl-C stops)")
    uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0.2)).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # Without this, a small answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
