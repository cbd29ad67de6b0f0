"""The web console: static files whose scripts call the API with the user's API key."""

from flask import Blueprint, redirect, send_from_directory
from werkzeug import Response

#: Allows only same-origin resources. Trusted Types rejects the assignment of strings as HTML.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

console_blueprint = Blueprint("console", __name__)


@console_blueprint.get("/")
@console_blueprint.get("/console")
def redirect_to_console() -> Response:
    """Redirect with a relative URL, which also works behind a proxy that adds a path prefix."""
    return redirect("console/")


@console_blueprint.get("/console/")
@console_blueprint.get("/console/<path:name>")
def serve_static_file(name: str = "index.html") -> Response:
    """Serve a file of the console with its security headers."""
    # Some systems map .js to another MIME type, which browsers reject for modules.
    media_type = "text/javascript" if name.endswith(".js") else None
    response = send_from_directory(f"{console_blueprint.root_path}/static", name, mimetype=media_type)
    response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    return response
