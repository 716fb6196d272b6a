"""Which folder may import which."""

import ast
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
