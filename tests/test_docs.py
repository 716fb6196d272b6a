"""The manual's examples run, in the order of their page, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for kind, code in BLOCK.findall(text_of(page)):
        if kind == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif kind == "toml" and (name := re.match(r"# (\S+\.toml)", code)):
            Path(name[1]).write_text(code, encoding="utf-8")
        elif kind == "console":
            for command in re.findall(
                r"^\$ (?:uv run )?dynrep (.*)", code.replace("\\\n", " "), re.MULTILINE
            ):
                done = subprocess.run(
                    [sys.executable, "-m", "dynrep", *shlex.split(command)], capture_output=True
                )
                assert done.returncode == 0, (command, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}
