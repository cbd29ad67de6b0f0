"""Builds JSON responses, and error responses in the problem details format (RFC 9457)."""

import time
from http import HTTPStatus

from flask import Response
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from edgewise.errors import EdgewiseError, UnknownOutcome
from edgewise.schemas.limits import MAX_BODY_BYTES


def build_json_response(content: object, status: int = 200, media_type: str = "application/json") -> Response:
    """Serialize `content`, writing NaN and infinity as null."""
    return Response(to_json(content, inf_nan_mode="null"), status, content_type=media_type)


def build_problem_response(status: int, detail: str) -> Response:
    """Return an error response, with the `WWW-Authenticate` or `Retry-After` header that `status` calls for."""
    content = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    response = build_json_response(content, status, "application/problem+json")
    match status:
        case HTTPStatus.UNAUTHORIZED:
            response.headers["WWW-Authenticate"] = "Bearer"
        case HTTPStatus.SERVICE_UNAVAILABLE:
            response.headers["Retry-After"] = "3"
        case HTTPStatus.TOO_MANY_REQUESTS:
            response.headers["Retry-After"] = str(60 - int(time.time()) % 60)
    return response


def build_error_response(error: EdgewiseError | HTTPException) -> Response:
    """Convert an expected exception to an error response."""
    if isinstance(error, EdgewiseError):
        response = build_problem_response(error.status, str(error))
        if isinstance(error, UnknownOutcome):
            # The write may have been committed, so clients must not retry it automatically.
            del response.headers["Retry-After"]
        return response
    detail = error.description or ""
    if isinstance(error, RequestEntityTooLarge):
        detail = f"The request body exceeds {MAX_BODY_BYTES >> 20} MiB. Split it into several requests."
    response = build_problem_response(error.code or 500, detail)
    response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
    return response
