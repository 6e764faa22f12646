"""Runs every benchmark, each in its own process, and prints the tables of docs/performance.md.

xvfb-run -a -s "-screen 0 1366x768x24" .venv/bin/python benchmarks/run.py [NAME ...]
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from harness import Row

TOPICS = {
    "window": "The window, and scale",
    "player": "Playback",
    "video": "Video",
    "space": "Demo and 3D",
    "reading": "Eye-tracker files and tables",
    "motion": "Motion files",
    "study": "The store",
    "annotation": "Annotation",
    "sync": "Synchronisation",
    "events": "Eye-movement events",
    "drawing": "Drawing paper",
    "embodied": "Embodied saliency",
    "vision": "Learned vision",
    "recording": "Recording",
    "sharing": "Reports and exports",
}


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        value, unit = value * 1000, "ms"
    return (
        f"{value:,.0f} {unit}"
        if value >= 100
        else f"{value:.2g} {unit}"
        if value < 10
        else f"{value:.0f} {unit}"
    )


def line(row: Row) -> str:
    targets = [f"≤ {amount(row.at_most, row.unit)}"] if row.at_most is not None else []
    peer = ratio = ""
    if row.theirs is not None:
        peer, ratio = (
            f"{row.peer}: {amount(row.theirs, row.unit)}",
            amount(row.theirs / row.ours, "×").replace(" ", ""),
        )
        targets.append(f"{row.times_faster:g}×")
    target = ", ".join(targets) + ("" if row.met else " **missed**")
    return f"| {row.task} | {amount(row.ours, row.unit)} | {peer} | {ratio} | {target} |"


def main() -> None:
    failed = []
    for name in sys.argv[1:] or TOPICS:
        script = Path(__file__).with_name(f"{name}.py")
        done = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, check=False)
        failed += [name] * bool(done.returncode)
        print(f"\n## {TOPICS[name]}\n\n| Task | Gazekin | Peer | Ratio | Target |\n|---|---|---|---|---|")
        for fields in (json.loads(text) for text in done.stdout.splitlines() if text.startswith("{")):
            del fields["met"]
            print(line(Row(**fields)), flush=True)
    if failed:
        sys.exit(f"These stopped early: {', '.join(failed)}")


if __name__ == "__main__":
    main()
