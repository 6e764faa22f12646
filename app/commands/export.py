"""`gazekin export STUDY --out PATH`: data, annotations, clips, or the study itself."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from gazekin.app.terminal import add_session_filters, complain, filtered_sessions, progress_bar
from gazekin.core.analyses.selection import Selection
from gazekin.core.errors import GazekinError
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.progress import Progress, portion
from gazekin.core.sharing.batch import Exported
from gazekin.core.sharing.export import FORMATS, HDF5_SUFFIXES, export_data

_BY_SUFFIX = {".mp4": "clip", **dict.fromkeys(HDF5_SUFFIXES, "hdf5")}
_FOR_CLIPS = ("panes", "overlays", "blur", "mute", "height")


def add_shared(parser: argparse.ArgumentParser, metavar: str, about: str) -> argparse._ArgumentGroup:
    """The options that `gazekin report` has too. Returns the group of those that select."""
    parser.add_argument("inputs", nargs="+", metavar="STUDY", help="a study, or files and folders")
    parser.add_argument("--out", type=Path, required=True, metavar=metavar, help=about)
    parser.add_argument("--overwrite", action="store_true", help="replace files that are there")
    parser.add_argument(
        "--private", action="store_true", help="include wearer names, serials and local paths"
    )
    parser.add_argument("--profile", metavar="NAME_OR_FILE", help="read tables with this import profile")
    chosen = parser.add_argument_group("selection")
    add_session_filters(chosen)
    return chosen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    chosen = add_shared(parser, "PATH", "a folder, or a file for HDF5 and for one clip")
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=[*FORMATS, "clip", "pack"],
        help="csv, unless PATH ends in .h5 or .mp4",
    )
    chosen.add_argument("--during", default="", metavar="LABELS", help='such as "pour tea, not blink"')
    chosen.add_argument("--between", nargs=2, type=float, metavar=("START", "END"), help="in seconds")
    clips = parser.add_argument_group("clips")
    clips.add_argument("--panes", nargs="+", metavar="PANE", help="a video's name, stimulus, gaze or 3d")
    clips.add_argument(
        "--overlays",
        nargs="*",
        metavar="NAME",
        help="any of cursor, trail, fixations, rois, skeleton, heat and saliency; by default the first five",
    )
    clips.add_argument("--blur", nargs="+", action="extend", metavar="ROI", help="ROIs to blur, by name")
    clips.add_argument("--mute", action="store_true", default=None, help="leave the sound out")
    clips.add_argument("--height", type=int, metavar="PIXELS", help="by default the video's, up to 1080")


def run(arguments: argparse.Namespace) -> int:
    format = arguments.format or _BY_SUFFIX.get(arguments.out.suffix.lower(), "csv")
    if format != "clip" and (given := [name for name in _FOR_CLIPS if getattr(arguments, name) is not None]):
        raise GazekinError(f"--{given[0]} works only with --format clip.")
    with progress_bar() as progress:
        study, errors = open_inputs(arguments.inputs, arguments.profile, portion(progress, 0, 0.1))
        between = tuple(arguments.between) if arguments.between else None
        selection = Selection(tuple(filtered_sessions(study, arguments)), arguments.during, between)
        stage = portion(progress, 0.1, 1)
        if format in ("clip", "pack"):
            outcome = (_clips if format == "clip" else _pack)(selection, arguments, stage)
        else:
            allowed = {"private": arguments.private, "overwrite": arguments.overwrite}
            outcome = export_data(selection, arguments.out, format, progress=stage, **allowed)
    return tell(outcome, errors)


def tell(outcome: Exported, errors: Iterable[GazekinError]) -> int:
    """Say what was written and what was not, and return the exit code."""
    for warning in outcome.warnings:
        print(warning, file=sys.stderr)
    print(outcome)
    return complain([*errors, *outcome.problems])


def _pack(selection: Selection, arguments: argparse.Namespace, progress: Progress) -> Exported:
    from gazekin.core.sharing.pack import pack_study

    parts = selection.parts()
    if parts[0].terms or parts[0].between:
        raise GazekinError(
            "A pack holds whole sessions. Choose them with --session, --subject or --scenario."
        )
    sessions = [part.session for part in parts]
    return pack_study(
        sessions[0].study, arguments.out, sessions, private=arguments.private, progress=progress
    )


def _clips(selection: Selection, arguments: argparse.Namespace, progress: Progress) -> Exported:
    from PySide6.QtCore import QCoreApplication

    from gazekin.app.commands.window import start_qt
    from gazekin.core.sharing.clip import ClipOptions

    options = ClipOptions(
        arguments.panes or (),
        arguments.overlays,
        arguments.blur or (),
        bool(arguments.mute),
        arguments.height,
    )
    if QCoreApplication.instance() is None:
        if sys.platform == "linux":  # a DISPLAY left over from a remote login would make Qt abort
            os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        start_qt(needs_screen=False)
    from gazekin.widgets.sharing.clip_writing import export_clips

    return export_clips(selection, arguments.out, options, overwrite=arguments.overwrite, progress=progress)
