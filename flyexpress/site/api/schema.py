"""The OpenAPI schema: what is added to every route's entry, and what a route declares in it."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from drf_spectacular.generators import EndpointEnumerator, SchemaGenerator

ERROR = {
    "type": "object",
    "properties": {
        "detail": {"type": "string", "description": "The cause, for people to read."},
        "fields": {"type": "object", "description": "The messages of each field or parameter at fault."},
    },
    "required": ["detail"],
    "additionalProperties": False,
}


class Generator(SchemaGenerator):
    """The library loads its extensions on first use, and fails if two threads do so at once."""

    turn = threading.Lock()

    def parse(self, input_request: Any, public: bool) -> Any:
        with self.turn:
            return super().parse(input_request, public)


def add_errors(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    result["components"].setdefault("schemas", {})["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for route in result["paths"].values():
        for operation in route.values():
            operation["responses"] |= {
                "414": {
                    "description": "The web server refused the long address.",
                    "content": {"text/html": {}},
                },
                "4XX": {"description": "Refused. A 429 has Retry-After.", "content": content},
                "5XX": {"description": "Failed. A 503 has Retry-After.", "content": content},
            }
    return result


@cache
def declared_names(view: Callable[..., Any], method: str) -> tuple[set[str], set[str], set[str]] | None:
    """A route's query parameters, those that may repeat, and its body's fields. None without an entry."""

    class OneRoute(EndpointEnumerator):  # the whole schema would hold the first request up for 0.2 s
        def should_include_endpoint(self, path: str, callback: Any) -> bool:
            return callback is view

    generator = Generator(urlconf="flyexpress.site.api.urls")
    generator.endpoint_inspector_cls = OneRoute
    routes = generator.parse(None, public=True).values()
    operation = next((route[method] for route in routes if method in route), None)
    if operation is None:
        return None
    parameters = {
        one["name"]: one["schema"] for one in operation.get("parameters", []) if one["in"] == "query"
    }
    schemas = generator.registry.build({}).get("schemas", {})
    fields = set()
    for body in operation.get("requestBody", {}).get("content", {}).values():
        name = body["schema"].get("$ref", "").rpartition("/")[2]
        fields |= set(schemas.get(name, body["schema"]).get("properties", ()))
    return set(parameters), {name for name, kind in parameters.items() if kind.get("type") == "array"}, fields
