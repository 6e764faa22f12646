"""Add recordings to a study, which is made if it is new."""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import complain, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="recordings, or folders of them"
    )
    for field in ("subject", "scenario", "condition"):
        parser.add_argument(f"--{field}", default="", help=f"the {field} of every session")
    parser.add_argument("--session", default="", metavar="NAME", help="join the inputs in this one session")
    parser.add_argument(
        "--pattern", default="", help="read details from the paths, such as '{subject}/{scenario}'"
    )
    parser.add_argument("--profile", metavar="NAME_OR_FILE", help="what the columns of plain tables are")
    parser.add_argument(
        "--screen",
        type=float,
        nargs=5,
        metavar=("WIDTH_PX", "HEIGHT_PX", "WIDTH_MM", "HEIGHT_MM", "DISTANCE_MM"),
        help="the study's screen, for recordings that do not carry its size and distance",
    )
    parser.add_argument("--dry-run", action="store_true", help="show the plan and change nothing")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.data.geometry import Screen
    from gazekin.core.errors import GazekinError
    from gazekin.core.formats.tables import load_profile
    from gazekin.core.importing.inputs import passed_over
    from gazekin.core.importing.plan import make_plan, survey
    from gazekin.core.importing.running import lacking_geometry, run_plan
    from gazekin.core.store.study import Study

    try:
        screen = Screen(*arguments.screen) if arguments.screen else None
    except ValueError as error:
        raise GazekinError(f"--screen: {error}.") from error
    mapping = load_profile(arguments.profile) if arguments.profile else None
    with progress_bar() as progress:
        found = survey(arguments.inputs, mapping, progress)
    details = {field: getattr(arguments, field) for field in ("subject", "scenario", "condition", "session")}
    plan = make_plan(found.items, arguments.pattern, **details)
    if not found.items:
        return complain(found.errors)
    left_out = [passed_over(found.unknown, "no recordings")] if found.unknown else []
    print(*plan.lines(), *left_out, plan.summary(), sep="\n")
    if arguments.dry_run:
        return complain(found.errors)

    study = Study.create(arguments.study)
    with progress_bar() as progress:
        outcome = run_plan(study, plan, progress=progress)
    if screen and screen != study.screen:
        study.set_screen(screen)
    for path, warning in outcome.warnings:
        print(f"Note on {path.name}: {warning}")
    outcome.errors += found.errors
    print(outcome.summary())
    if lacking_geometry(outcome.sessions):
        print("Gaze in pixels has no degrees until the screen is known. Give it once with --screen.")
    return complain(outcome.errors)
