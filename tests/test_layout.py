"""The rules of docs/architecture.md, which no linter checks."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import synthcity_fairvq

ROOT = Path(synthcity_fairvq.__file__).parent
FILES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def imports():
    """(importer, imported) for every import within the package, in functions and for type checkers too."""
    for name, path in FILES.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "synthcity_fairvq":
                module = node.module.partition(".")[2]
                for alias in node.names:
                    inner = f"{module}.{alias.name}".lstrip(".")
                    candidates = (inner, f"{inner}.__init__", module, f"{module}.__init__".lstrip("."))
                    yield name, next(each for each in candidates if each in FILES)


def package_of(module):
    return module.rpartition(".")[0]


def is_exported(module):
    package, _, name = module.rpartition(".")
    return bool(package) and f'"{name}"' in FILES[f"{package}.__init__"].read_text(encoding="utf-8")


def test_no_import_reaches_into_another_package():
    reaching = [
        (importer, imported)
        for importer, imported in imports()
        if not imported.endswith("__init__")
        and not is_exported(imported)
        and package_of(imported) not in ("", package_of(importer))
    ]
    assert reaching == []


def test_neither_modules_nor_packages_import_in_a_cycle():
    modules, packages = defaultdict(set), defaultdict(set)
    for importer, imported in imports():
        modules[importer].add(imported)
        first, second = (package_of(each) or each for each in (importer, imported))
        packages[first] |= {second} - {first}
    for graph in (modules, packages):
        assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)  # it raises on a cycle
