"""Reading EyeLink ASC beside MNE and pymovements, and plain tables beside pandas.

The peers run in the Python that GAZEKIN_PEER_PYTHON names, or else in this one. Every reader has a process
of its own, and its clock starts once its libraries are loaded.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from harness import Row, command_seconds, main, seconds

from gazekin.core.formats.tables import plain

HEADER = """** CONVERTED FROM hour.edf
** DATE: Wed Aug 20 07:00:45 2014
** VERSION: EYELINK II 1
**
MSG\t900 DISPLAY_COORDS 0 0 1919 1079
MSG\t990 RECCFG CR 1000 2 1 L
MSG\t990 GAZE_COORDS 0.00 0.00 1919.00 1079.00
START\t1000 \tLEFT\tSAMPLES\tEVENTS
PRESCALER\t1
VPRESCALER\t1
PUPIL\tAREA
EVENTS\tGAZE\tLEFT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2
SAMPLES\tGAZE\tLEFT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2
"""

OURS = """
import sys, time, polars
from pathlib import Path
from gazekin.core.formats.screen import eyelink
def resident(name):
    status = Path("/proc/self/status")
    return int(status.read_text().split(name)[1].split()[0]) * 1024 if status.exists() else 0
before, started = resident("VmRSS:"), time.perf_counter()
(recording,) = eyelink.read(Path(sys.argv[1]))
took = time.perf_counter() - started
arrays = recording.streams[0].times.nbytes + sum(stream.values.nbytes for stream in recording.streams)
print([took, (resident("VmHWM:") - before) / arrays, len(recording.streams[0])])
"""
PEERS = {
    "MNE": ("from mne.io import read_raw_eyelink as read", "read(sys.argv[1], verbose='error')"),
    "pymovements": ("from pymovements.gaze import from_asc as read", "read(sys.argv[1], events=True)"),
}


def write_asc(path, duration_s):
    """Simulated: fixations of 270 ms and saccades of 30 ms, with a blink and a message every 6 s."""
    count, random = duration_s * 1000, np.random.default_rng(0)
    xy = np.repeat(random.uniform(100, 1000, (count // 300, 2)), 300, axis=0) + random.normal(
        0, 1, (count, 2)
    )
    samples = pl.DataFrame(
        {"time": np.arange(count) + 1000, "x": xy[:, 0], "y": xy[:, 1], "pupil": xy[:, 0] + 500}
    )
    cells = [pl.col(name).round(1).cast(str).str.pad_start(7) for name in ("x", "y", "pupil")]
    lines = samples.select(pl.concat_str("time", *cells, pl.lit("...\n"), separator="\t")).to_series()
    with path.open("w", newline="") as file:
        file.write(HEADER)
        for first in range(0, count, 300):
            start, rows = first + 1000, lines[first : first + 300].to_list()
            if first % 6000 == 3000:
                rows[275:295] = [f"{start + row}\t   .\t   .\t    0.0\t...\n" for row in range(275, 295)]
                rows[275] = f"SBLINK L {start + 275}\n{rows[275]}"
                rows[294] += (
                    f"EBLINK L {start + 275}\t{start + 294}\t20\nMSG\t{start + 294} picture {first}\n"
                )
            file.write(f"SFIX L   {start}\n{''.join(rows[:270])}")
            file.write(
                f"EFIX L   {start}\t{start + 269}\t270\t  515.1\t  396.3\t   1050\nSSACC L  {start + 270}\n"
            )
            file.write("".join(rows[270:]))
            file.write(
                f"ESACC L  {start + 270}\t{start + 299}\t30\t  513.8\t  395.9\t  509.2\t  380.4\t   0.46\t     57\n"
            )
        file.write(f"END\t{count + 1000} \tSAMPLES\tEVENTS\tRES\t  35.24\t  35.17\n")


def run(python, code, path):
    done = subprocess.run([python, "-c", code, path], capture_output=True, text=True)
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def peer_seconds(path):
    python, found = os.environ.get("GAZEKIN_PEER_PYTHON", sys.executable), {}
    for name, (loading, call) in PEERS.items():
        code = f"import sys, time\n{loading}\nt = time.perf_counter()\n{call}\nprint(time.perf_counter() - t)"
        if (took := run(python, code, path)) is not None:
            found[name] = took
    return found


def measure(scratch: Path):
    import pandas as pd

    path = scratch / "hour.asc"
    write_asc(path, 3600)
    took, memory, count = min(run(sys.executable, OURS, path) for _ in range(2))
    assert count == 3_600_000
    task = "Read an hour of EyeLink ASC at 1000 Hz, with events"
    for peer, theirs in (peer_seconds(path) or {"": None}).items():
        yield Row(task, took, peer=peer, theirs=theirs, times_faster=5)
    if memory:
        yield Row("Peak memory while reading it", memory, "× the arrays", at_most=3)

    yield Row("`gazekin info` on it, from the start of the process", command_seconds("info", path))

    path, random = scratch / "table.csv", np.random.default_rng(1)
    names = ["gaze_az_deg", "gaze_el_deg", *(f"joint{number}_deg" for number in range(20))]
    columns = {"time_s": np.arange(432_000) / 120, **{name: random.normal(0, 10, 432_000) for name in names}}
    pl.DataFrame(columns).write_csv(path, float_precision=4)
    theirs = seconds(lambda: pd.read_csv(path), 2)
    yield Row(
        "Read an hour of a 23-column table at 120 Hz",
        seconds(lambda: plain.read(path), 2),
        "s",
        "pandas",
        theirs,
    )


if __name__ == "__main__":
    main(measure)
