"""Which folder may import which, and that each stays small and free of import circles."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "theory": set(),
    "solvers": {"theory"},
    "simulate": {"theory"},  # never the solvers: it is their independent check
    "validation": {"theory", "solvers", "simulate", "engines", "plots"},
    "dynrep/plots": {"theory"},
}
SOURCES = ["theory", "solvers", "simulate", "validation", "dynrep"]
MOST_MODULES = 12


def imported_parts(file, folder):
    """The parts of dynrep, outside `folder`, that a file names."""
    depth = len(file.relative_to(ROOT / folder).parts)
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.level > depth or node.module == "dynrep"):
            yield from (
                [node.module.split(".")[0]] if node.level and node.module else (n.name for n in node.names)
            )
        elif isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("dynrep."):
            yield node.module.split(".")[1]
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names if name.name.split(".")[0] == "dynrep")


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    found = {part for file in (ROOT / folder).rglob("*.py") for part in imported_parts(file, folder)}
    assert found - {"__version__"} <= MAY_IMPORT[folder]
    assert found or folder == "theory"


def module_name(file):
    parts = file.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "dynrep" else ("dynrep", *parts))


def imports(file):
    """Each imported name in full, wherever the import stands, as in dynrep.theory.errors.InputError."""
    package = module_name(file).rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("folder", SOURCES)
def test_no_modules_import_each_other_in_a_circle(folder):
    files = {module_name(file).removesuffix(".__init__"): file for file in (ROOT / folder).rglob("*.py")}
    exported = {
        module_name(stub).replace("__init__", name.rpartition(".")[2]): name
        for stub in (ROOT / folder).rglob("__init__.pyi")
        for name in imports(stub)
    }

    def home(name):
        name = exported.get(name, name)
        return name if name in files else name.rpartition(".")[0]

    graph = {
        module: set(map(home, imports(file))) & files.keys() - {module} for module, file in files.items()
    }
    assert any(graph.values())
    TopologicalSorter(graph).prepare()  # its CycleError names the circle


@pytest.mark.parametrize("folder", SOURCES)
def test_each_folder_is_small_and_says_what_it_holds(folder):
    for package in {file.parent for file in (ROOT / folder).rglob("*.py")}:
        assert len(list(package.glob("[!_]*.py"))) <= MOST_MODULES, package
        assert ast.get_docstring(ast.parse((package / "__init__.py").read_text(encoding="utf-8"))), package
