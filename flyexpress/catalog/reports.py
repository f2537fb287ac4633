"""What an import tells its user: progress while it runs, and a report when it ends."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Progress = Callable[[int, int], None]  # called with the amount done and the total


def no_progress(done: int, total: int) -> None:
    """The progress of work that nobody watches."""


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)  # such as {"images added": 12}
    problems: list[str] = field(default_factory=list)  # what was skipped, and why
    notes: list[str] = field(default_factory=list)  # what was taken in, but deserves a look
    images: set[int] = field(default_factory=set)  # the ids of the images that the rows stand for

    def skip(self, where: str, cause: object) -> None:
        self.counts["skipped"] += 1
        self.problems.append(f"{where}: {cause}")

    def note(self, where: str, remark: str) -> None:
        self.notes.append(f"{where}: {remark}")

    def as_json(self) -> dict[str, Any]:
        return {
            "counts": dict(+self.counts),
            "problems": self.problems,
            "notes": self.notes,
            "images": sorted(self.images),
        }
