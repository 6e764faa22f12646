"""`gazekin run`: a subcommand for each analysis, made from its declaration."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazekin.app.terminal import add_session_filters, complain, filtered_sessions, progress_bar
from gazekin.core.analyses import kept
from gazekin.core.analyses.catalogue import ANALYSES
from gazekin.core.analyses.declaration import Analysis, Parameter, parameters_of
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.geometry import Screen
from gazekin.core.errors import GazekinError, require_extra
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.paths import FileExists
from gazekin.core.progress import portion
from gazekin.core.sharing.figures import FIGURE_FORMATS
from gazekin.core.sharing.results import SUMMARY, export_result
from gazekin.core.store.study import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    analyses = parser.add_subparsers(metavar="ANALYSIS", required=True)
    for analysis in ANALYSES:
        own = analyses.add_parser(
            analysis.name, help=analysis.title, description=analysis.about, allow_abbrev=False
        )
        own.set_defaults(analysis=analysis)
        _add_shared(own)
        group = own.add_argument_group("parameters")
        if analysis.presets:
            group.add_argument(
                "--preset", choices=list(analysis.presets), help="start from a named set of values"
            )
        for parameter in parameters_of(analysis.parameters):
            _add_parameter(group, parameter)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a study, or files and folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write the result")
    parser.add_argument("--overwrite", action="store_true", help="replace files that are there")
    parser.add_argument(
        "--figures", nargs="*", choices=FIGURE_FORMATS, default=["svg"], help="formats; none for speed"
    )
    parser.add_argument("--profile", metavar="NAME_OR_FILE", help="read tables with this import profile")
    parser.add_argument(
        "--screen",
        nargs=5,
        type=float,
        metavar=("W_PX", "H_PX", "W_MM", "H_MM", "DISTANCE_MM"),
        help="geometry for files that do not carry it",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must see the study"
    )
    chosen = parser.add_argument_group("selection")
    add_session_filters(chosen)
    chosen.add_argument("--during", default="", metavar="LABELS", help='such as "pour tea, not blink"')
    chosen.add_argument("--between", nargs=2, type=float, metavar=("START", "END"), help="in seconds")
    chosen.add_argument(
        "--group-by", default="", metavar="FIELD", help="condition, scenario, subject or its field"
    )
    chosen.add_argument(
        "--include-unusable", action="store_true", help="keep sessions whose gaze is unusable"
    )


def _add_parameter(group: argparse._ArgumentGroup, parameter: Parameter) -> None:
    default = " ".join(map(str, parameter.default)) if parameter.many else parameter.default
    about = parameter.described + (f" Default: {default}." if default not in ("", None) else "")
    options: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    if parameter.type is not bool:
        shown = "{" + ",".join(parameter.choices) + "}" if parameter.choices else parameter.name.upper()
        options = {"nargs": "*" if parameter.many else None, "metavar": shown}
    group.add_argument(
        parameter.flag,
        dest=f"set_{parameter.name}",
        default=argparse.SUPPRESS,
        help=about.replace("%", "%%"),
        **options,
    )


def run(arguments: argparse.Namespace) -> int:
    analysis: Analysis[Any, Any] = arguments.analysis
    given = {
        name.removeprefix("set_"): value for name, value in vars(arguments).items() if name.startswith("set_")
    }
    parameters = analysis.configure(getattr(arguments, "preset", None), **given)
    if (arguments.out / SUMMARY).exists() and not arguments.overwrite:
        raise FileExists(arguments.out / SUMMARY)
    with progress_bar() as progress, _cluster(arguments.scheduler) as executor:
        study, errors = open_inputs(arguments.inputs, arguments.profile, portion(progress, 0, 0.15))
        if arguments.screen:
            _set_screen(study, arguments.screen)
        sessions = tuple(filtered_sessions(study, arguments))
        between = tuple(arguments.between) if arguments.between else None
        selection = Selection(
            sessions, arguments.during, between, arguments.group_by, arguments.include_unusable
        )
        try:
            result = run_analysis(
                analysis, selection, parameters, executor=executor, progress=portion(progress, 0.15, 0.9)
            )
        except GazekinError as error:
            return complain([*errors, error])
        written = export_result(
            result,
            arguments.out,
            arguments.figures,
            overwrite=arguments.overwrite,
            progress=portion(progress, 0.9, 1),
        )
    if not study.temporary:
        try:
            kept.keep(study, result)
        except GazekinError as error:
            print(f"The result is not kept in the study. {error}", file=sys.stderr)
    for note in result.notes:
        print(note.text)
    print(f"Wrote {len(written)} files to {arguments.out}")
    return complain([*errors, *(f"{name}: {reason}" for name, reason in result.failed.items())])


def _set_screen(study: Study, sizes: list[float]) -> None:
    if not study.temporary:
        raise GazekinError("A study keeps its own screen geometry: set it in the window, or on import.")
    try:
        study.set_screen(Screen(*sizes))
    except ValueError as error:
        raise GazekinError(f"--screen: {error}.") from error


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    with require_extra("distributed", "cluster", "Running on a cluster").Client(
        address, timeout=10
    ) as client:
        yield client.get_executor(pure=False)
