"""The page's two routes."""

from collections.abc import Callable
from importlib.resources import files
from threading import Lock
from wsgiref.types import WSGIApplication

import bottle
from cachetools import TTLCache, cached
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rhomill.monitor import Snapshot
from rhomill.output import amount, duration
from rhomill.page.charts import charts_of
from rhomill.page.metrics import metrics_of

_REFRESH_SECONDS = 5
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def make_app(root: str, latest: Callable[[], Snapshot | None]) -> WSGIApplication:
    template = bottle.SimpleTemplate((files(__package__) / "page.html").read_text("utf-8"))
    drawing = Lock()

    def snapshot() -> Snapshot:
        if not (taken := latest()):
            raise bottle.HTTPResponse("Starting.", 503, Refresh="1")
        return taken

    @cached(TTLCache(1, _REFRESH_SECONDS - 1))  # drawing takes the coordinator's time
    def charts() -> list[tuple[str, str]]:
        return charts_of(snapshot())

    def page() -> str:
        with drawing:
            drawn = charts()
        bottle.response.set_header("Content-Security-Policy", _POLICY)
        bottle.response.set_header("Cache-Control", "no-store")
        helpers = {"amount": amount, "duration": duration, "refresh": _REFRESH_SECONDS}
        return str(template.render(snapshot()._asdict(), charts=drawn, **helpers))

    def metrics() -> bytes:
        bottle.response.content_type = CONTENT_TYPE_PLAIN_0_0_4
        return metrics_of(snapshot())

    app = bottle.Bottle()
    app.get(root, callback=page)
    app.get(f"{root}metrics", callback=metrics)
    application: WSGIApplication = app
    return application
