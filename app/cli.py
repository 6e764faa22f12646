"""The `gazekin` command. Only the module of the command that is asked for is loaded."""

from __future__ import annotations

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from gazekin import __version__
from gazekin.core.errors import GazekinError

COMMANDS = {
    "demo": ("demo", "make the simulated demo study"),
    "info": ("info", "list what a study or recording holds"),
    "import": ("import_", "add recordings to a study"),
    "sync": ("sync", "put a session's devices on one clock"),
    "run": ("run", "run an analysis"),
    "record": ("record", "record live streams into a study"),
    "vision": ("vision", "set up the learned vision model, or fit its readout"),
    "report": ("report", "write a study's report as one HTML file"),
    "export": ("export", "export data, annotations, clips or a whole study"),
    "check": ("check", "verify a study, and say how to repair it"),
    "history": ("history", "list, undo and restore edits"),
    "merge": ("merge", "bring in the work from a copy of a study"),
    "relink": ("relink", "find a study's videos after they have moved"),
    "erase": ("erase", "erase a subject who has withdrawn consent"),
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would refuse most names
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0] in COMMANDS:
        name = words.pop(0)
        module, summary = COMMANDS[name]
        parser = argparse.ArgumentParser(f"gazekin {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    else:
        module, parser = "window", _window_parser()
    parser.allow_abbrev = False
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    try:
        command = importlib.import_module(f"gazekin.app.commands.{module}")
        command.add_arguments(parser)
        return command.run(parser.parse_args(words))
    except BrokenPipeError:
        return 1
    except (GazekinError, OSError) as error:
        print(f"gazekin: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("gazekin: interrupted. Finished work is kept.", file=sys.stderr)
        return 130
    except Exception as error:
        from gazekin.app.crash_log import record

        print(f"gazekin: unexpected error: {error!r}. The details are in {record(error)}", file=sys.stderr)
        return 1


def _window_parser() -> argparse.ArgumentParser:
    listed = "".join(f"  {name:9}{summary}\n" for name, (_, summary) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "gazekin", description="Open the window.", epilog=f"commands (gazekin COMMAND --help):\n{listed}"
    )
    parser.add_argument("--version", action="version", version=f"gazekin {__version__}")
    return parser
