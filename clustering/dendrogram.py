"""The order in which a tree was cut, as a dendrogram. The nth cut, from 1, takes part n out of another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


def leaves(split_parts: Iterable[int]) -> list[int]:
    """From the part that each cut split, to all the parts in an order where like stands beside like."""
    order = [0]
    for number, part in enumerate(split_parts, 1):
        order.insert(order.index(part) + 1, number)
    return order


@dataclass(frozen=True)
class Node:
    place: float  # among the leaves, from 0
    height: float  # what its cut and all later cuts below it gained


@dataclass(frozen=True)
class Fork:
    cut: int  # from 1
    node: Node
    sides: tuple[Node, Node]


def forks(splits: Sequence[tuple[int, float]]) -> list[Fork]:
    """From each cut's part and gain. The first cut comes first, and is the highest."""
    tops = {part: Node(place, 0.0) for place, part in enumerate(leaves(part for part, _ in splits))}
    found = []
    for cut, (part, gain) in reversed(list(enumerate(splits, 1))):
        kept, taken = tops[part], tops.pop(cut)
        tops[part] = Node((kept.place + taken.place) / 2, kept.height + taken.height + gain)
        found.append(Fork(cut, tops[part], (kept, taken)))
    return found[::-1]
