"""Starting the page's server, on 127.0.0.1 and nowhere else."""

import contextlib
import socket
import sys
import threading
import webbrowser

import uvicorn

from hiddenranks._common.errors import InputError, whole
from hiddenranks._play.looking_back import GameSource
from hiddenranks._play.session_store import SessionStore
from hiddenranks._play.web.app import make_app


def serve(source: GameSource, *, port: int, browser: bool, place: str = "") -> None:
    """Serve until Ctrl-C. Port 0 is any free one, and `place` is the address's end, from `#`."""
    try:
        listener = socket.create_server(("127.0.0.1", whole("port", port, 0, 65535)))
    except OSError as error:
        raise InputError(f"cannot listen on port {port} ({error.strerror}); try --port 0") from None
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
