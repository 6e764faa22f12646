"""`gazekin info`"""

from __future__ import annotations

import argparse
import json
from typing import Any

from gazekin.app.terminal import complain, progress_bar
from gazekin.core.errors import GazekinError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a study, or any file or folder that can be read")
    parser.add_argument(
        "--json", action="store_true", help="one object, or a list for several sessions or a study"
    )
    parser.add_argument("--profile", metavar="NAME_OR_FILE", help="read tables with this import profile")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.importing.inputs import open_inputs
    from gazekin.core.store.overview import contents

    with progress_bar() as progress:
        study, errors = open_inputs([arguments.input], arguments.profile, progress)
    sessions = []
    for session in study.sessions:
        try:
            sessions.append(contents(session))
        except GazekinError as error:
            errors.append(GazekinError(f"{session.name}: {error}"))
    if arguments.json:
        print(json.dumps(sessions[0] if study.temporary and len(sessions) == 1 else sessions, indent=2))
    else:
        print("\n\n".join(map(_as_text, sessions)) or "The study has no sessions.")
    return complain(errors)


def _as_text(session: dict[str, Any]) -> str:
    details = [session[key] for key in ("subject", "scenario", "condition") if session[key]]
    details += ["simulated"] * session["simulated"] + list(dict.fromkeys(session["formats"]))
    lines = [f"{session['session']}  ({', '.join(details)})"]
    for stream in session["streams"]:
        rate = f"{stream['rate_hz']:.1f} Hz" if stream["rate_hz"] else ""
        lines.append(
            f"  {stream['name']:22} {stream['kind']:9} {stream['samples']:>9} samples {rate:>10} "
            f"{stream['duration_s']:>10.3f} s  {stream['unit']}"
        )
    lines += [f"  {tier['name']:22} {'tier':9} {tier['count']:>9} rows" for tier in session["tiers"]]
    lines += [f"  {session['trials']} trials"] * bool(session["trials"])
    return "\n".join([*lines, *(f"  warning: {warning}" for warning in session["warnings"])])
