"""All that touches Ray's private parts. Run the tests before raising its version."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def contacting_nothing_else(loopback: bool) -> Iterator[Any]:
    """Ray, without its habits of calling out. A node must be started inside.

    With usage statistics and the dashboard both off, a head still starts an API server that asks
    three clouds' metadata addresses where it is, and may report that statistics are off. And Ray
    finds its own address by the route to a public DNS server, unless it is kept to loopback.
    """
    from unittest import mock

    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if loopback:
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # For its processes, on Linux too.
    with contextlib.ExitStack() as undo:
        undo.enter_context(mock.patch.dict(os.environ, settings))
        import ray

        undo.enter_context(mock.patch("ray._private.services.start_api_server", _no_api_server))
        if loopback:
            finder = "ray._private.services.node_ip_address_from_perspective"
            undo.enter_context(mock.patch(finder, return_value="127.0.0.1"))
        yield ray


def _no_api_server(*arguments: Any, **options: Any) -> tuple[None, None]:
    return None, None
