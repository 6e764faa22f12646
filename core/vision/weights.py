"""Where the backbone's files are. `download` is the only function here that uses the network."""

from __future__ import annotations

import hashlib
import importlib.util
import io
import multiprocessing
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from gazekin.core.errors import GazekinError, ReadError, require_extra
from gazekin.core.paths import user_folder, written_whole
from gazekin.core.progress import Cancelled, Progress, silent

NAME = "facebook/dinov2-small"
FILES = ("config.json", "model.safetensors")
OFFER = f"{NAME} (88 MB, Apache 2.0 licence) comes from huggingface.co. Nothing of your study is sent."
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_OFFLINE = (
    f"Without a network, copy its {' and '.join(FILES)} to a folder and run `gazekin vision folder FOLDER`."
)


class Unavailable(GazekinError):
    """The backbone cannot be loaded, which is no fault of the session at hand."""


def library(module: str) -> ModuleType:
    return require_extra(module, "vision", "Learned vision")


def check_extra() -> None:
    """Say how to add the extra if it is missing, without the seconds that importing it takes."""
    for module in ("torch", "transformers", "huggingface_hub"):
        if importlib.util.find_spec(module) is None:
            library(module)


def find() -> Path | None:
    """The folder that the user chose, or else the copy in the Hugging Face cache."""
    check_extra()
    chosen = Path(_choice().read_text("utf-8")) if _choice().exists() else None
    if chosen and all((chosen / name).is_file() for name in FILES):
        return chosen
    cached = [library("huggingface_hub").try_to_load_from_cache(NAME, name) for name in FILES]
    return Path(cached[0]).parent if all(isinstance(path, str) for path in cached) else None


def require() -> Path:
    """`find`, which offers the download to someone at a terminal, and otherwise says how to get it."""
    if folder := find():
        return folder
    if _at_a_terminal():
        print(f"\n{OFFER}\nDownload it now? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return download(_print_progress)
    raise Unavailable(
        f"The vision model {NAME} is not on this computer. Run `gazekin vision download` (88 MB), "
        f"or download it in the window's Proposals pane. {_OFFLINE}"
    )


def download(progress: Progress = silent) -> Path:
    """Fetch the backbone into the Hugging Face cache, unless a sound copy is here. Only call it when asked to."""
    if present := find():
        with suppress(ReadError):
            return _verified(present)
    hub = library("huggingface_hub")
    try:
        for name in FILES:
            progress(0, f"Downloading {name}")
            path = hub.hf_hub_download(
                NAME, name, token=False, force_download=bool(present), tqdm_class=_bar_for(progress)
            )
    except Cancelled:
        raise
    except Exception as error:  # the hub passes on the errors of whichever transport it uses
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise GazekinError(
            f"{NAME} could not be downloaded ({reason}). Check the connection and try again. {_OFFLINE}"
        ) from error
    progress(1, "Downloaded")
    _choice().unlink(missing_ok=True)
    return _verified(Path(path).parent)


def choose_folder(folder: Path) -> None:
    """Load the backbone from this folder from now on."""
    check_extra()
    _verified(folder)
    with written_whole(_choice()) as partial:
        partial.write_text(str(folder.resolve()), "utf-8")


def _verified(folder: Path) -> Path:
    """Readouts and cached embeddings only fit the very weights that they were made with."""
    remedy = f"It needs {' and '.join(FILES)} from huggingface.co/{NAME}."
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise ReadError(folder, f"it has no {' and no '.join(missing)}", remedy)
    with (folder / FILES[1]).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != _SHA256:
            raise ReadError(folder / FILES[1], "it is cut short, or holds another model", remedy)
    return folder


def _choice() -> Path:
    return user_folder("vision") / "folder.txt"


def _at_a_terminal() -> bool:
    """The window's jobs and a batch's workers must never wait for an answer there."""
    in_front = threading.current_thread() is threading.main_thread() and not multiprocessing.parent_process()
    return in_front and all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _print_progress(share: float, text: str) -> None:
    print(f"\r{share:4.0%} {text:40}", end="\n" if text == "Downloaded" else "", file=sys.stderr, flush=True)


def _bar_for(progress: Progress) -> type:
    """The hub reports only to a tqdm bar, so this is one that prints nothing and passes it on."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO()
            )

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            if self.total and self.total > 1e6:
                progress(min(self.n / self.total, 1), f"{self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB")

    return Bar
