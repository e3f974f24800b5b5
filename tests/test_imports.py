import ast
import graphlib

from helpers import ROOT


def test_imports_point_one_way():
    graph = {}
    for path in (ROOT / "scratchnn").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        names = [x.module.split(".") for x in nodes if isinstance(x, ast.ImportFrom)]
        own = path.relative_to(ROOT / "scratchnn").parts[0].removesuffix(".py")
        graph.setdefault(own, set()).update(
            x[1] for x in names if x[0] == "scratchnn" and x[1:] and x[1] != own
        )
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert (
        order.index("backend")
        < order.index("layers")
        < order.index("models")
        < order.index("training")
    )

    needed = ["training"]
    for package in needed:
        needed += graph[package] - set(needed)
    assert "plots" in needed and "pipelines" not in needed
