"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = ("scripting.md", "architecture.md", "tutorial.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("name", RUNNABLE)
def test_examples_run_on_the_demo(name, demo, gazekin_command, monkeypatch):
    monkeypatch.chdir(demo.path.parent)
    page = ROOT / "docs" / name
    commands = [
        line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("gazekin ")
    ]
    for command in commands:
        code, _, error = gazekin_command(*shlex.split(command, comments=True)[1:])
        assert code == 0, f"{command}: {error}"
    for script in blocks(page, "python"):
        exec(compile(script, name, "exec", dont_inherit=True), {"__name__": "__main__"})
    assert commands or blocks(page, "python")


def test_the_example_reader_reads(tmp_path):
    (path := tmp_path / "take.example").write_text("tick,h,v\n1000,5,6\n1020,7,8\n")
    example = {}
    exec(blocks(ROOT / "docs/architecture.md", "python")[0], example)
    (gaze,) = example["FORMAT"].read(path, None)[0].streams
    assert (gaze.times.tolist(), gaze.values.tolist()) == ([0, 0.02], [[5, 6], [7, 8]])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
