"""The command line and the service, as a benchmark calls them."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import Any


def command(*arguments: str, cache: str | None = None) -> None:
    """Run dynrep in a new process, with the cache in the folder `cache` if one is given."""
    environment = os.environ | ({"DYNREP_CACHE_DIR": cache} if cache else {})
    line = [sys.executable, "-m", "dynrep", *arguments]
    with tempfile.TemporaryDirectory() as folder:  # for the files that some commands write
        subprocess.run(line, cwd=folder, env=environment, capture_output=True, check=True)


@contextmanager
def service() -> Iterator[Callable[[str, dict[str, Any]], int]]:
    """A service on loopback with one worker, as a function from an endpoint and a body to the status."""
    arguments = [sys.executable, "-m", "dynrep", "serve", "--port", "0", "--workers", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        address = re.search(r"http://(\S+)", server.stderr.readline())[1]

        def post(endpoint: str, body: dict[str, Any]) -> int:
            connection = HTTPConnection(address)
            connection.request(
                "POST", f"/v1/{endpoint}", json.dumps(body), {"Content-Type": "application/json"}
            )
            with connection.getresponse() as response:
                response.read()
                connection.close()
                return response.status

        try:
            yield post
        finally:
            server.terminate()
