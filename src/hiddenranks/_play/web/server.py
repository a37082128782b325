"""Starting the page's server, on 127.0.0.1 and nowhere else."""

import contextlib
import socket
import sys
import threading
import webbrowser

import uvicorn

from hiddenranks._common.errors import InputError, whole
from hiddenranks._play.looking_back import GameSource
from hiddenranks._play.registry import presenter_of
from hiddenranks._play.session_store import SessionStore
from hiddenranks._play.web.app import make_app

_PORTS_TRIED = 10
_REPLAY_PORT = 8730


def _listen(source: GameSource, port: int | None) -> socket.socket:
    """A restarted server comes back at its old address, where a page that is open can find it."""
    if port is None:
        first = presenter_of(source.game).port if isinstance(source, SessionStore) else _REPLAY_PORT
        for usual in range(first, first + _PORTS_TRIED):
            with contextlib.suppress(OSError):
                return socket.create_server(("127.0.0.1", usual))
    try:
        return socket.create_server(("127.0.0.1", whole("port", port or 0, 0, 65535)))
    except OSError as error:
        raise InputError(f"cannot listen on port {port} ({error.strerror}); try --port 0") from None


def serve(source: GameSource, *, port: int | None, browser: bool, place: str = "") -> None:
    """Serve until Ctrl-C. `place` is the address's end, from `#`.

    Port 0 is any free one, and None is the first free one of the source's usual ports.
    """
    listener = _listen(source, port)
    # Or each reply would wait for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        if isinstance(source, SessionStore):
            source.warm_up()
        port = listener.getsockname()[1]
        settings = uvicorn.Config(
            make_app(source, port), log_level="error", lifespan="off", timeout_graceful_shutdown=2
        )
        address = f"http://127.0.0.1:{port}/{place}"
        print(f"Open {address} ; Ctrl-C stops the server.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt), contextlib.redirect_stdout(sys.stderr):
            uvicorn.Server(settings).run([listener])
    if isinstance(source, SessionStore):
        source.close()
