"""The HTTP API. A route parses its request, calls one serving or service function, and formats the result."""
