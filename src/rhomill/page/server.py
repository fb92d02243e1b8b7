"""Serves the page from threads of its own, which never touch the database."""

import secrets
from collections.abc import Callable, Iterable
from functools import cached_property
from socketserver import ThreadingMixIn
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from rhomill.host.addresses import Address
from rhomill.host.errors import BadInputError
from rhomill.monitor import Snapshot

_POLL_SECONDS = 0.05


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def handle_error(self, *_: object) -> None:
        """A client that hangs up is no news."""


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        """Nor is a request."""


class Page:
    """A secret path keeps it from the machine's other users, who share its loopback."""

    def __init__(self, address: Address, is_secret: bool) -> None:
        try:
            self._server = _Server(address, _Handler)
        except (OSError, TypeError) as error:
            place = f"{address.host}:{address.port}"
            raise BadInputError(f"cannot serve the page on {place}: {error}.") from error
        self._root = f"/{secrets.token_urlsafe(9)}/" if is_secret else "/"
        self._thread: Thread | None = None
        self.url = f"http://{address.public.host}:{self._server.server_port}{self._root}"

    def show(self, latest: Callable[[], Snapshot | None]) -> None:
        self._latest = latest
        self._server.set_app(self._answer)
        self._thread = Thread(target=self._server.serve_forever, args=[_POLL_SECONDS], daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread:
            self._server.shutdown()
        self._server.server_close()

    @cached_property
    def _app(self) -> WSGIApplication:
        """Its libraries take a second to load, and most runs are never looked at."""
        from rhomill.page.app import make_app

        return make_app(self._root, self._latest)

    def _answer(self, environment: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        return self._app(environment, start)
