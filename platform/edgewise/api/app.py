"""The Flask application that `edgewise serve api` runs, and the processing steps common to all requests."""

import gc
import logging
import re
import resource
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from random import getrandbits
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from edgewise import logging_config
from edgewise.api import console, metrics, openapi
from edgewise.api.api_services import ApiServices
from edgewise.api.concurrency_limits import BODY_READER, BodyTimeoutMiddleware, ConcurrencyLimit
from edgewise.api.http_responses import build_error_response, build_json_response, build_problem_response
from edgewise.api.routes import ROUTES
from edgewise.api.routing import Route
from edgewise.config.home import load_connection_settings
from edgewise.config.settings import Settings
from edgewise.errors import EdgewiseError
from edgewise.schemas.limits import API_REQUEST_LIMIT, API_THREADS, MAX_BODY_BYTES

logger = logging.getLogger(__name__)

_MAX_OPEN_FILES = 10_240
_MAX_UNAUTHENTICATED_READERS = 48
_REQUEST_ID_PATTERN = re.compile(r"[\w.:-]{1,128}", re.ASCII)


class _RequestLimits(NamedTuple):
    requests: ConcurrencyLimit
    handlers: ConcurrencyLimit
    body_timeout_seconds: float


def create_app(settings: Settings | None = None) -> Flask:
    """Create the application, and configure the process's logging, open file limit and garbage collector."""
    logging_config.configure_logging()
    _raise_open_file_limit()
    settings = settings or load_connection_settings()
    services = ApiServices(settings)
    limits = _RequestLimits(
        ConcurrencyLimit(API_REQUEST_LIMIT, 0),
        ConcurrencyLimit(API_THREADS, settings.timeout_seconds),
        settings.timeout_seconds,
    )
    app = Flask("edgewise", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    for route in ROUTES:
        rule = route.path.format(catalog="<catalog_name>", id="<resource_id>")
        app.add_url_rule(
            rule, route.operation_id, _create_view(services, route, limits), methods=[route.method]
        )
    get_openapi_document = cache(lambda: openapi.build_openapi_document(ROUTES))
    app.add_url_rule("/openapi.json", "openapi", lambda: build_json_response(get_openapi_document()))
    app.register_blueprint(console.console_blueprint)
    app.register_error_handler(HTTPException, _handle_routing_error)
    app.wsgi_app = BodyTimeoutMiddleware(app.wsgi_app, _MAX_UNAUTHENTICATED_READERS)  # type: ignore[method-assign]
    # A full collection would otherwise scan every module and cached ranking while requests wait.
    gc.freeze()
    gc.set_threshold(20_000)
    return app


def _raise_open_file_limit() -> None:
    # Each connection is a file descriptor, and the default limit is 256 on macOS and 1,024 on Linux.
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (max(soft_limit, min(hard_limit, _MAX_OPEN_FILES)), hard_limit)
        )


def _create_view(services: ApiServices, route: Route, limits: _RequestLimits) -> Callable[..., Response]:
    """Return the Flask view that authorizes, validates, handles and records a request to `route`."""
    # The liveness check must succeed even under overload.
    request_limit = nullcontext() if route.path == "/healthz" else limits.requests
    handler_limit = nullcontext() if route.path == "/healthz" else limits.handlers
    takes_key = "key" in route.handler.__annotations__

    def handle_request(**path_variables: str) -> Response:
        start_time = time.perf_counter()
        environ = request.environ
        request_id = _get_request_id(environ)
        catalog_name = path_variables.get("catalog_name")
        key = None
        try:
            with request_limit:
                if route.scope:
                    key = services.access_control.authenticate_key(environ.get("HTTP_AUTHORIZATION", ""))
                    services.access_control.authorize_request(
                        key, route.scope, catalog_name, route.requires_all_catalogs
                    )
                    if body_reader := environ.get(BODY_READER):
                        body_reader.set_authenticated(limits.body_timeout_seconds)
                arguments = route.parse_request(request)
                if takes_key:
                    arguments["key"] = key
                with handler_limit:
                    result = route.handler(services, **path_variables, **arguments)
            response = result if isinstance(result, Response) else build_json_response(result, route.status)
        except (EdgewiseError, HTTPException) as error:
            response = build_error_response(error)
        except Exception:
            logger.exception("Request %s failed", request_id)
            response = build_problem_response(
                500, f"Internal error. Search the API log for request id {request_id}."
            )
        elapsed_seconds = time.perf_counter() - start_time
        _record_request(
            response, route.operation_id, request_id, elapsed_seconds, catalog_name, key.id if key else None
        )
        return response

    return handle_request


def _handle_routing_error(error: HTTPException) -> Response:
    response = build_error_response(error)
    _record_request(response, "none", _get_request_id(request.environ), 0, None, None)
    return response


def _get_request_id(environ: WSGIEnvironment) -> str:
    """Return the client's `X-Request-ID` if it is well formed, or else a random id."""
    request_id = environ.get("HTTP_X_REQUEST_ID")
    return (
        request_id if request_id and _REQUEST_ID_PATTERN.fullmatch(request_id) else f"{getrandbits(64):016x}"
    )


def _record_request(
    response: Response,
    operation_id: str,
    request_id: str,
    elapsed_seconds: float,
    catalog_name: str | None,
    key_id: str | None,
) -> None:
    """Add the request id to `response`, update the latency histogram, and write the access log entry."""
    status = response.status_code
    response.headers.add("X-Request-ID", request_id)
    metrics.observe_request(operation_id, status, elapsed_seconds)
    logging_config.write_log(
        "error" if status >= 500 else "info",
        "Request",
        request_id=request_id,
        route=operation_id,
        status=status,
        ms=round(elapsed_seconds * 1000, 2),
        catalog=catalog_name and catalog_name[:64],
        key_id=key_id,
    )
