"""Route declarations. One declaration drives a route's authorization, request validation and OpenAPI entry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, Literal, get_origin

from flask import Request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest

from edgewise.api.api_services import ApiServices
from edgewise.errors import InvalidInput, format_validation_error
from edgewise.schemas.scopes import Scope

CATALOG_PATH = "/v1/catalogs/{catalog}"

type RequestPart = Literal["query", "headers", "body"]


@dataclass(frozen=True)
class Route:
    """An API operation.

    Attributes:
        path: An OpenAPI path template, which may contain `{catalog}` or `{id}`.
        operation_id: The OpenAPI operation id and the `route` label of metrics and logs. It is a public name.
        handler: Takes `ApiServices`, the path variables as `catalog_name` and `resource_id`, and any of
            `query`, `headers`, `body` and `key`. The annotations of `query`, `headers` and `body` are their schemas.
        summary: The first line of the handler's docstring.
        response: The schema of a successful response, or None for plain text.
        scope: The scope that the key needs, or None for a public route.
        status: The status code of a successful response.
        requires_all_catalogs: Whether to reject keys that are restricted to a list of catalogs.
    """

    method: str
    path: str
    operation_id: str
    handler: Callable[..., Any]
    summary: str
    response: type[BaseModel] | None
    scope: Scope | None
    status: int
    requires_all_catalogs: bool

    def get_request_model(self, part: RequestPart) -> type[BaseModel] | None:
        """Return the schema of one part of the request, or None if the route does not accept that part."""
        return self.handler.__annotations__.get(part)

    def parse_request(self, request: Request) -> dict[str, Any]:
        """Validate `request`, and return the handler's `query`, `headers` and `body` arguments.

        Raises:
            BadRequest: The body is not valid JSON.
            InvalidInput: A part violates its schema, or the route does not accept it.
        """
        environ = request.environ
        body_model = self.get_request_model("body")
        has_body = request.content_length or "HTTP_TRANSFER_ENCODING" in environ
        body = request.get_data() if has_body or body_model else b""
        if self.scope and not body_model and body.strip() not in (b"", b"{}"):
            raise InvalidInput(
                f"{self.method} {self.path} takes no request body. Its purpose: {self.summary}"
            )
        arguments: dict[str, Any] = {}
        try:
            if query_model := self.get_request_model("query"):
                arguments["query"] = query_model.model_validate(_parse_query_string(request, query_model))
            elif self.scope and request.query_string:
                raise InvalidInput(f"{self.method} {self.path} takes no query string.")
            if header_model := self.get_request_model("headers"):
                headers = {
                    name: environ[key]
                    for name, key in _list_header_environ_keys(header_model)
                    if key in environ
                }
                arguments["headers"] = header_model.model_validate(headers)
            if body_model:
                arguments["body"] = body_model.model_validate_json(body or b"{}")
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                raise BadRequest(format_validation_error(error)) from None
            raise InvalidInput(format_validation_error(error)) from None
        return arguments


ROUTES: list[Route] = []


def declare_route[F: Callable[..., Any]](
    method: str,
    path: str,
    operation_id: str,
    response: type[BaseModel] | None,
    *,
    scope: Scope | None,
    status: int = 200,
    requires_all_catalogs: bool = False,
) -> Callable[[F], F]:
    """Return a decorator that adds its handler to `ROUTES`. `Route` describes the parameters."""

    def register_handler(handler: F) -> F:
        locks_catalog = method != "GET" and path.startswith(CATALOG_PATH) and scope in ("write", "admin")
        limited_handler = _limit_writes(handler) if locks_catalog else handler
        summary = (handler.__doc__ or "").partition("\n")[0]
        ROUTES.append(
            Route(
                method,
                path,
                operation_id,
                limited_handler,
                summary,
                response,
                scope,
                status,
                requires_all_catalogs,
            )
        )
        return handler

    return register_handler


def _limit_writes(handler: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(handler)
    def run_with_write_limit(services: ApiServices, catalog_name: str, **arguments: Any) -> Any:
        with services.write_limiter.acquire_slot(catalog_name):
            return handler(services, catalog_name=catalog_name, **arguments)

    return run_with_write_limit


@cache
def _list_header_environ_keys(model: type[BaseModel]) -> list[tuple[str, str]]:
    """Return the name of each header in `model`, with its key in the WSGI environment."""
    return [(field.alias or name, f"HTTP_{name.upper()}") for name, field in model.model_fields.items()]


@cache
def _find_list_fields(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(
        name for name, field in model.model_fields.items() if get_origin(field.annotation) is list
    )


def _parse_query_string(request: Request, model: type[BaseModel]) -> dict[str, str | list[str]]:
    """Return the query parameters. A repeated name becomes a list, and `name=` is empty for a list field."""
    list_fields = _find_list_fields(model)
    parameters: dict[str, str | list[str]] = {}
    for name, values in request.args.lists():
        if name in list_fields:
            parameters[name] = [] if values == [""] else values
        else:
            parameters[name] = values if len(values) > 1 else values[0]
    return parameters
