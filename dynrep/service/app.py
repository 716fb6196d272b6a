"""The HTTP application."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from dynrep.theory import InputError

from .. import __version__
from ..formats.documents import to_json
from .jobs import KEYS, Answer, Job, read_job, refusal
from .limits import Limits
from .page.plan import plan
from .page.routes import add_page
from .pool import Pool
from .schema import operation

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(workers: int, limits: Limits, hosts: Collection[str] | None = LOOPBACK_NAMES) -> FastAPI:
    """The service, answering to the names in `hosts`, or to any name if that is None."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.pool = Pool(workers, limits)
        try:
            yield
        finally:
            app.state.pool.close()

    # FastAPI's documentation pages are off because they load scripts from the network.
    app = FastAPI(title="dynrep", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(_refusing_other_sites, hosts=hosts)
    for kind in KEYS:
        app.post(f"/v1/{kind}", openapi_extra=operation(kind))(
            _endpoint(partial(_solve, kind, limits), limits)
        )
    app.post("/plan", include_in_schema=False)(_endpoint(partial(_plan, limits), limits))
    add_page(app)
    return app


def _refusing_other_sites(app: ASGIApp, hosts: Collection[str] | None) -> ASGIApp:
    """Middleware, because a dependency would miss the routes that FastAPI adds itself."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        reason = _other_site(Headers(scope=scope), hosts) if scope["type"] == "http" else None
        await (JSONResponse({"detail": reason}, 403) if reason else app)(scope, receive, send)

    return guarded


def _other_site(headers: Headers, hosts: Collection[str] | None) -> str | None:
    """Any page in the user's browser can reach loopback: directly, or by pointing its own name there."""
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    if hosts is not None and host not in hosts and host.rpartition(":")[0] not in hosts:
        return "this service does not answer to that host name; see --allow-host"
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        return "this service does not answer pages from other sites"
    return None


def _endpoint(respond: Callable[[Request, object], Awaitable[Answer]], limits: Limits) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            status, body = await respond(request, await _read_json(request, limits))
        except InputError as error:
            status, body = refusal(422, str(error))
        except ClientDisconnect:
            status, body = refusal(499, "the client left")
        return Response(body, status, {"Retry-After": "1"} if status == 503 else None, "application/json")

    return endpoint


async def _solve(kind: str, limits: Limits, request: Request, body: object) -> Answer:
    return await _while_client_waits(request, read_job(kind, body, limits))


async def _plan(limits: Limits, request: Request, body: object) -> Answer:
    """It takes no worker, so a typing error is reported at once, even while the queue is full."""
    return Answer(200, to_json(await asyncio.to_thread(plan, body, limits)))


async def _read_json(request: Request, limits: Limits) -> object:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.body_bytes:
            raise HTTPException(413, f"a request may have at most {limits.body_bytes} bytes")
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON: {error}") from None


async def _while_client_waits(request: Request, job: Job) -> Answer:
    """Run the job, but not for a client that has left, as the page does each time a slider moves."""
    running: asyncio.Task[Answer] = asyncio.create_task(request.app.state.pool.run(job))
    leaving = asyncio.ensure_future(request.receive())  # after the body, only a disconnection can arrive
    try:
        await asyncio.wait([running, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not running.done():
            raise ClientDisconnect
        return running.result()
    finally:
        running.cancel()
        leaving.cancel()
