"""Prints the held-out accuracy of the body models on real recordings, with both controls.

Run it with GAZEKIN_TEST_DATA naming the folder that holds wearable/. It takes about a minute.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import real_data

from gazekin.core.analyses.embodied.regression import REGRESSION
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.recording import Recording
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.session import Session

BODY_MODELS = ("exo", "extended")
DEVELOPED_ON = ("2UXUJ", "AQQPS", "LEYWK")
"""The people whose held-out scores guided the extended model's design."""


def report(title: str, sessions: Sequence[Session], *, halves: bool = False, **values: object) -> None:
    parameters = REGRESSION.configure(None, horizon=0, **values)
    result = run_analysis(REGRESSION, Selection(tuple(sessions), include_unusable=True), parameters)
    scores = result.tables["scores"].to_pandas().query("axis == 'both'")
    developed = scores.session.str.startswith(DEVELOPED_ON)
    parts = {", people used in development": scores[developed], ", the other people": scores[~developed]}
    for name, rows in ({"": scores} | (parts if halves else {})).items():
        print(f"\n{title}{name} ({rows.session.nunique()} sessions)")
        by_model = rows[rows.model.isin(["mean", *parameters.models])].groupby("model")
        print(by_model.agg(error_deg=("aae_deg", "mean"), r2=("r2", "mean"), worst_r2=("r2", "min")).round(3))


def main(data: Path) -> None:
    study, _ = open_inputs([data / "wearable/cafe_vr_tables"])
    cafe = [session for session in study.sessions if not session.name.startswith("RAE2N")]  # a dead tracker
    report("Café, gaze 167 ms earlier", cafe, halves=True, models=BODY_MODELS, folds=5, gaze_delay=167)
    report("The same, Moore-Penrose", cafe, models="exo", folds=5, gaze_delay=167, fit="moore-penrose")
    report("Café, default settings", cafe, models="exo")
    # Each person has three sessions in a row, so three places back is somebody else.
    pairs = [(session.streams["gaze"], cafe[index - 3].streams["body"]) for index, session in enumerate(cafe)]
    swapped = add_recordings(
        study, [Recording(f"swapped {n}", data, "control", pair) for n, pair in enumerate(pairs)]
    )
    report("Control: another person's body", swapped, models=BODY_MODELS, folds=5, gaze_delay=167)
    talking, _ = open_inputs(sorted((data / "wearable/conversation").iterdir()), "conversation")
    report("Control: conversation", talking.sessions, models=BODY_MODELS, folds=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["GAZEKIN_HOME"] = home
        main(real_data() or sys.exit("Set GAZEKIN_TEST_DATA to the folder that holds wearable/."))
