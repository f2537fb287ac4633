"""Where the lines of a run's figures go. Lengths are in pixels, and static/clusters.css agrees with them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from clustering.dendrogram import Node, forks, leaves
from clustering.models import Cluster, Tree

TREE_WIDTH, TREE_ROW = 150, 68
MERITS_SIZE, MERITS_MARGIN = (300, 90), 8
FLOW_ROWS = 14  # clusters drawn for a period
FLOW_TOP, FLOW_ROW, FLOW_COLUMN, FLOW_NODE = 26, 36, 228, 120
WIDEST_FLOW = 14


def dendrogram(tree: Tree, clusters: Sequence[Cluster], names: dict[int, list[str]]) -> dict[str, Any]:
    """A row for each part, with its clusters. A fork lies further left, the more the cuts under it gained."""
    found = forks(tree.splits)
    top = found[0].node.height if found else 1

    def at(node: Node) -> tuple[int, int]:
        return round(TREE_WIDTH - (TREE_WIDTH - 4) * math.sqrt(node.height / top)), round(
            (node.place + 0.5) * TREE_ROW
        )

    lines = []
    for fork in found:
        (x, _), (x1, y1), (x2, y2) = map(at, (fork.node, *fork.sides))
        lines.append(
            {"path": f"M{x1} {y1}H{x}V{y2}H{x2}", "cut": fork.cut, "gain": tree.splits[fork.cut - 1][1]}
        )
    rows = []
    for part in leaves(part for part, _ in tree.splits):
        inside = [cluster for cluster in clusters if cluster.part == part]
        unplaced = tree.sizes[part] - sum(one.size for one in inside)
        rows.append(
            {
                "clusters": inside,
                "unplaced": unplaced,
                "genes": [] if tree.image_k or unplaced or not inside else names[inside[0].pk],
            }
        )
    return {"width": TREE_WIDTH, "height": TREE_ROW * len(rows), "lines": lines, "rows": rows}


def merit_curve(tree: Tree) -> dict[str, Any] | None:
    """The merit of each K, as far again past the proposed one."""
    merits = tree.merits[: max(2 * tree.proposed_k + 2, tree.k)]
    if len(merits) < 3:
        return None
    (width, height), low = MERITS_SIZE, min(merits)
    across = (width - 2 * MERITS_MARGIN) / (len(merits) - 1)
    up = (height - 2 * MERITS_MARGIN) / (max(merits) - low or 1)
    points = [
        (round(MERITS_MARGIN + step * across), round(height - MERITS_MARGIN - (merit - low) * up))
        for step, merit in enumerate(merits)
    ]
    line = " ".join(f"{x},{y}" for x, y in points)
    return {
        "width": width,
        "height": height,
        "line": line,
        "best": points[tree.proposed_k - 1],
        "last": len(merits),
    }


def flow(trees: Sequence[Tree], clusters: Sequence[Cluster]) -> dict[str, Any] | None:
    """A column of clusters for each period: those with the thickest flows, in the order of its tree."""
    if not any(tree.flows for tree in trees):
        return None
    weights: dict[str, Counter[int]] = {tree.period: Counter() for tree in trees}
    for before, after in pairwise(trees):
        leaving, arriving = weights[before.period], weights[after.period]
        for source, target, genes in after.flows:
            leaving[source] += genes**2
            arriving[target] += genes**2

    nodes: dict[tuple[str, int], dict[str, Any]] = {}
    columns: list[dict[str, Any]] = []
    for tree in trees:
        if own := [one for one in clusters if one.period == tree.period]:
            own.sort(key=lambda one: (-weights[one.period][one.number], -one.size))
            x = len(columns) * FLOW_COLUMN
            columns.append({"x": x, "period": tree.period})
            for row, one in enumerate(sorted(own[:FLOW_ROWS], key=lambda one: one.number)):
                nodes[one.period, one.number] = {"cluster": one, "x": x, "y": FLOW_TOP + row * FLOW_ROW}
    drawn = [
        (nodes[before.period, source], nodes[after.period, target], genes)
        for before, after in pairwise(trees)
        for source, target, genes in after.flows
        if (before.period, source) in nodes and (after.period, target) in nodes
    ]
    most = max((genes for _, _, genes in drawn), default=1)
    return {
        "width": (len(columns) - 1) * FLOW_COLUMN + FLOW_NODE,
        "height": max(node["y"] for node in nodes.values()) + FLOW_ROW,
        "columns": columns,
        "nodes": list(nodes.values()),
        "bands": [_band(source, target, genes, most) for source, target, genes in reversed(drawn)],
        "left_out": len(clusters) - len(nodes),
    }


def _band(source: dict[str, Any], target: dict[str, Any], genes: int, most: int) -> dict[str, Any]:
    start, end = source["x"] + FLOW_NODE, target["x"] - 3
    first, last, middle = source["y"] + 15, target["y"] + 15, (start + end) // 2
    return {
        "path": f"M{start} {first}C{middle} {first} {middle} {last} {end} {last}",
        "width": f"{max(genes * min(WIDEST_FLOW / most, 1.5), 0.5):.1f}",
        "genes": genes,
    }
