"""No modules import each other in a circle, even for types or inside a function."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import spark_anchor


def map_imports(package):
    """Return the modules of a package that each of its modules names in an import."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        imported = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                members = (f"{node.module}.{alias.name}" for alias in node.names)
                imported.update(each if each in modules else node.module for each in members)
        graph[name.removesuffix(".__init__")] = imported & modules
    return graph


def find_circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_the_package_has_no_circle():
    graph = map_imports(Path(spark_anchor.__file__).parent)
    assert "spark_anchor.topics.model" in graph["spark_anchor.api.topic_model"]
    assert find_circle(graph) == []


@pytest.mark.parametrize(
    "source",
    ["if TYPE_CHECKING:\n    from sample.one import Thing", "def later():\n    import sample.one"],
)
def test_a_hidden_circle_would_be_found(source, tmp_path):
    package = tmp_path / "sample"
    package.mkdir()
    (package / "one.py").write_text("from sample import two")
    (package / "two.py").write_text(source)
    assert set(find_circle(map_imports(package))) == {"sample.one", "sample.two"}
