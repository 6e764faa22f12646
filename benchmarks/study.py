"""The store: what an edit costs, and whether a kill can lose one."""

from __future__ import annotations

import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Row, main, seconds

import gazekin
from gazekin.core.data.recording import Recording
from gazekin.core.data.tier import Tier
from gazekin.core.store.adding import add_recordings

KILLS = 200
EDIT_UNTIL_KILLED = """
import sys, gazekin
session = gazekin.open_study(sys.argv[1]).sessions[0]
for number in range(10**6):
    print(session.annotate("task", number, number + 1, "x" * 200), flush=True)
"""


def measure(scratch: Path) -> Iterator[Row]:
    study = gazekin.Study.create(scratch / "study")
    (session,) = add_recordings(
        study, [Recording("one", scratch, "generated", tiers=(Tier.of("start", [0.0]),))]
    )
    times = [seconds(lambda n=n: session.annotate("task", n, n + 1, "a"), 1) for n in range(300)]
    yield Row(
        "Python: add an annotation, on disk (rollback journal, median)", statistics.median(times) * 1000, "ms"
    )
    yield Row(f"Acknowledged edits lost in {KILLS} kills", _lost(study), "edits", at_most=0)


def _lost(study: gazekin.Study) -> int:
    chance, acknowledged = random.Random(0), set()
    for _ in range(KILLS):
        with subprocess.Popen(
            [sys.executable, "-c", EDIT_UNTIL_KILLED, study.path], stdout=subprocess.PIPE
        ) as child:
            lines = [child.stdout.readline()]
            time.sleep(chance.random() / 50)
            child.kill()
            acknowledged |= {
                line.decode().strip() for line in lines + child.stdout.readlines() if line.endswith(b"\n")
            }
    if len(acknowledged) < KILLS or study.query("PRAGMA integrity_check") != [("ok",)]:
        raise sqlite3.DatabaseError("The study did not survive")
    return len(acknowledged - set(study.sessions[0].tiers["task"].ids))


if __name__ == "__main__":
    main(measure)
