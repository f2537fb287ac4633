"""Every route of the URL configuration, found by walking it."""

import re
from dataclasses import dataclass

from django.urls import URLResolver, get_resolver

_ARGUMENT = re.compile(r"\(\?P<(?P<group>\w+)>(?P<regex>[^()]*)\)|<(?:(?P<converter>\w+):)?(?P<name>\w+)>")


@dataclass(frozen=True)
class Route:
    text: str  # as "/images/{}/original"
    view: object
    arguments: tuple[tuple[str, str], ...]  # each one's name, and its converter or regular expression

    def address(self, number=1, **named):
        """With `number` for each argument that takes one, and otherwise the first choice."""

        def value(name, kind):
            if kind == "uuid":
                return "00000000-0000-0000-0000-000000000000"
            return named.get(name) or (
                kind.partition("|")[0] if re.fullmatch(r"\w+\|[\w|]+", kind) else number
            )

        return self.text.format(*(value(*argument) for argument in self.arguments))


def all_routes(resolver=None, prefix="/"):
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern).removeprefix("^").removesuffix("$")
        if isinstance(entry, URLResolver):
            yield from all_routes(entry, pattern)
        else:
            arguments = [
                (found["group"] or found["name"], found["regex"] or found["converter"] or "str")
                for found in _ARGUMENT.finditer(pattern)
            ]
            yield Route(_ARGUMENT.sub("{}", pattern).replace("\\.", "."), entry.callback, tuple(arguments))
