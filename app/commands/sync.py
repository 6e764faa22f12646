"""`gazekin sync`: put the devices of each session on one clock."""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import add_session_filters, complain, filtered_sessions, progress_bar
from gazekin.core.alignment import edits
from gazekin.core.errors import GazekinError
from gazekin.core.progress import portion
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    add_session_filters(parser)
    parser.add_argument(
        "--device", metavar="NAME", help="the device to move; by default all but the reference"
    )
    parser.add_argument(
        "--reference", metavar="NAME", help="the device that stays; by default the egovideo's"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--method",
        choices=edits.METHODS,
        default="auto",
        help="auto tries each in turn; between joined clocks, eyes finds how late gaze is",
    )
    how.add_argument(
        "--offset", type=float, metavar="SECONDS", help="set the session time of --device's zero"
    )
    how.add_argument("--gaze-delay", type=float, metavar="SECONDS", help="set how late gaze was stamped")
    how.add_argument("--reset", action="store_true", help="put --device back on its own clock")
    how.add_argument("--list", action="store_true", help="print each device's clock")
    parser.add_argument("--drift", type=float, metavar="PPM", help="with --offset")
    parser.add_argument(
        "--dry-run", action="store_true", help="print what a method finds, and change nothing"
    )


def run(arguments: argparse.Namespace) -> int:
    by_hand = arguments.offset is not None or arguments.gaze_delay is not None or arguments.reset
    if (arguments.offset is not None or arguments.reset) and not arguments.device:
        raise GazekinError("Say which device with --device. `gazekin sync STUDY --list` names them.")
    if arguments.drift is not None and arguments.offset is None:
        raise GazekinError("--drift goes with --offset.")
    if by_hand and arguments.dry_run:
        raise GazekinError("--dry-run goes with --method.")
    study = Study(arguments.study)
    sessions = filtered_sessions(study, arguments)
    if not (by_hand or arguments.list):
        return _match_all(sessions, arguments)
    with study.edit("Set clocks"):
        for session in sessions if by_hand else ():
            _set(session, arguments)
    for session in sessions:
        _list(session)
    return 0


def _match_all(sessions: list[Session], arguments: argparse.Namespace) -> int:
    lines, problems = [], []
    with progress_bar() as progress:
        for number, session in enumerate(sessions):
            stage = portion(progress, number / len(sessions), (number + 1) / len(sessions))
            find = edits.propose if arguments.dry_run else edits.synchronise
            try:
                outcomes = find(session, arguments.method, arguments.device, arguments.reference, stage)
            except GazekinError as error:
                problems.append(f"{session.name}: {error}")
                continue
            lines += [f"{session.name}, {outcome}" for outcome in outcomes if not outcome.failed]
            problems += [f"{session.name}, {outcome}" for outcome in outcomes if outcome.failed]
    for line in lines:
        print(line)
    return complain(problems)


def _set(session: Session, arguments: argparse.Namespace) -> None:
    if arguments.reset:
        edits.reset(session, arguments.device)
    elif arguments.offset is not None:
        edits.set_clock(session, arguments.device, arguments.offset, arguments.drift or 0.0)
    else:
        edits.set_gaze_delay(session, arguments.gaze_delay)


def _list(session: Session) -> None:
    print(session.name)
    for device in session.devices:
        clock = device.clock
        facts = [
            f"offset {clock.offset_s:+.4f} s",
            f"drift {clock.drift_ppm:+.1f} ppm",
            clock.method or "own clock",
        ]
        facts += [f"residual {clock.residual_s * 1000:.1f} ms"] if clock.residual_s is not None else []
        facts += [f"gaze delay {device.gaze_delay_s * 1000:.0f} ms"] if device.gaze_delay_s else []
        print(f"  {device.name}: {', '.join(facts)}")
