import doctest
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import option_reference
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


class Checker(doctest.OutputChecker):
    """Decimals differ a little from one CPU to another."""

    def check_output(self, want, got, flags):
        return super().check_output(*(re.sub(r"-?\d+\.\d+", "#", text) for text in (want, got)), flags)


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/tutorials/{name}.md" for name in ("analyst", "engineer", "researcher"))]
)
def test_a_page_prints_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "tutorials", tmp_path / "tutorials"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("NO_PROXY", "localhost")
    with socket.create_server(("127.0.0.1", 0)) as free:
        text = (ROOT / page).read_text("utf-8").replace("8000", str(free.getsockname()[1]))
    commands = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)", text)
    assert commands
    with ExitStack() as stack:
        for command, shown in commands:
            if command.endswith("&"):
                stack.callback(stack.enter_context(subprocess.Popen(command[:-1].split())).terminate)
                continue
            done = subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8-sig")
            assert not done.returncode and Checker().check_output(shown, done.stdout, FLAGS), (command, done)
    session = doctest.DocTestParser().get_doctest(text.replace("```", ""), {}, page, None, 0)
    failures = []
    doctest.DocTestRunner(Checker(), optionflags=FLAGS).run(session, out=failures.append)
    assert not failures, "".join(failures)


def test_the_option_reference_is_current():
    assert option_reference.PAGE.read_text("utf-8") == option_reference.page(), (
        "Run scripts/option_reference.py"
    )


def test_every_link_leads_somewhere():
    def anchors(path):
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    links = [
        (page, (page.parent / path if path else page), anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    broken = [link for link in links if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))]
    assert links and not broken
