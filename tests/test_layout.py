"""A folder imports only from the floors below its own."""

import ast
from pathlib import Path

import preflearn

PACKAGE = Path(preflearn.__file__).parent
FLOORS = [
    ["data", "kernels"],
    ["inference", "item_model", "metrics", "model_selection", "datasets"],
    ["labels", "items", "choice", "pointwise"],
    ["active", "files", "plots"],
    ["study", "report"],
    ["cli"],
    ["__main__"],
]
GROUND = -1
FLOOR_OF = {part: floor for floor, parts in enumerate(FLOORS) for part in parts}


def imports(path):
    """The parts of the package that a file imports, also inside functions."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            if name.startswith("preflearn."):
                part = name.split(".")[1]
                yield preflearn._HOMES.get(part, part).split(".")[0]


def test_every_folder_has_a_floor():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= FLOOR_OF.keys()


def test_imports_point_down():
    edges = {
        (path.relative_to(PACKAGE), path.relative_to(PACKAGE).parts[0].removesuffix(".py"), target)
        for path in PACKAGE.rglob("*.py")
        for target in imports(path)
    }
    assert len(edges) > 100
    upward = [
        f"{path} imports {target}"
        for path, part, target in edges
        if target != part and target in FLOOR_OF and FLOOR_OF[target] >= FLOOR_OF.get(part, GROUND)
    ]
    assert not upward


def test_type_checkers_see_the_names_that_load_on_first_use():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8"))
    homes = {
        alias.asname: node.module.removeprefix("preflearn").removeprefix(".")
        for node in stub.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert homes == preflearn._HOMES | dict.fromkeys(preflearn._MODULES, "")
