"""Keeping wearer names, serial numbers and this computer's folders out of what is shared."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

import msgspec
import numpy as np

from gazekin.core.analyses.catalogue import ANALYSES
from gazekin.core.analyses.declaration import parameters_of
from gazekin.core.analyses.result import Figure, Item, Note, Result, Table
from gazekin.core.store import files
from gazekin.core.store.entries import Device, VideoEntry
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

LEFT_OUT = "(left out)"
_SHORTEST_SECRET = 3  # a shorter one, such as "1", would match words that have nothing to do with it

# The folders of an absolute path. They may have spaces, so a suffix or a full stop is taken to end the path.
_FOLDERS = re.compile(
    r"(?<![\w./\\)°%<])(?:file://)?(?:[A-Za-z]:[\\/]|\\\\|~?/)(?=\w)"
    r'(?:(?:(?!\.\w{0,5}[\s,])[^/\\\n:"]){1,255}[/\\])+'
)


class Privacy:
    """Takes a study's private details out of text that a device or Gazekin wrote. With `reveal` they stay."""

    def __init__(self, study: Study, reveal: bool = False) -> None:
        self.reveal = reveal
        devices, videos = (_every_version(study, kind) for kind in (Device, VideoEntry))
        paths = [files.located(study.path, device.source) for device in devices]
        paths += [files.linked_file(study.path, link) for video in videos for link in video.parts]
        folders = {folder for path in (*paths, study.path / "_") for folder in path.parents if folder.name}
        self._by_session: dict[str, set[str]] = {}
        for device in devices:
            self._by_session.setdefault(device.session, set()).update(device.private.values())
        self._folders = re.compile(rf"(?<!\w)(?:{_any_of(map(str, folders))})[/\\]")
        self._secrets = _words(frozenset().union(*self._by_session.values()))

    def text(self, text: str) -> str:
        return text if self.reveal else self._secrets.sub(LEFT_OUT, self.without_folders(text))

    def without_folders(self, text: str) -> str:
        if self.reveal or not ("/" in text or "\\" in text):
            return text
        return self._folders.sub("", _FOLDERS.sub("", text))

    def label(self, text: str, session: str) -> str:
        """A tracker's label is data, so it loses only what its own session holds private: a wearer may be "test"."""
        if self.reveal:
            return text
        return _words(frozenset(self._by_session.get(session, ()))).sub(LEFT_OUT, self.without_folders(text))

    def labels(self, column: np.ndarray, session: str) -> np.ndarray:
        changed = {
            text: clean for text in set(column.tolist()) if (clean := self.label(text, session)) != text
        }
        return np.array([changed.get(text, text) for text in column], object) if changed else column

    def result(self, result: Result) -> Result:
        """Its notes name sessions, which keep their names, so only folders are taken out of those."""
        if self.reveal:
            return result
        return replace(
            result,
            parameters=_with_file_names_only(result),
            items=[self._item(item) for item in result.items],
            failed={name: self.text(reason) for name, reason in result.failed.items()},
            left_out={name: self.text(reason) for name, reason in result.left_out.items()},
        )

    def _item(self, item: Item) -> Item:
        if isinstance(item, Note):
            return replace(item, text=self.without_folders(item.text))
        if isinstance(item, Table | Figure):
            return replace(item, caption=self.without_folders(item.caption))
        return item

    def telling_names(self, sessions: Iterable[Session]) -> Iterator[str]:
        """Warnings. The study's own names identify the data and often are codes, so they are never changed."""
        for session in () if self.reveal else sessions:
            if any(self._secrets.search(name) for name in (session.name, session.subject)):
                yield (
                    f"{session.name}: its name or subject repeats what the device recorded as the wearer or "
                    "serial number. Rename it if that is not a code."
                )


@lru_cache(maxsize=16)
def _words(secrets: frozenset[str]) -> re.Pattern[str]:
    long_enough = (secret.strip() for secret in secrets if len(secret.strip()) >= _SHORTEST_SECRET)
    return re.compile(rf"(?<![^\W_])(?:{_any_of(long_enough)})(?![^\W_])", re.IGNORECASE)


def _any_of(texts: Iterable[str]) -> str:
    """A pattern that prefers the longest, and that matches nothing where there are none."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _every_version(study: Study, entry_type: Any) -> list[Any]:
    bodies = study.query("SELECT body FROM entries WHERE kind = ?", (entry_type.KIND,))
    return [msgspec.json.decode(body, type=entry_type) for (body,) in bodies]


def _with_file_names_only(result: Result) -> dict[str, Any]:
    parameters = dict(result.parameters)
    for analysis in (each for each in ANALYSES if each.name == result.analysis):
        for item in parameters_of(analysis.parameters):
            if item.picks in ("file", "folder") and (value := parameters.get(item.name)):
                # A Windows path splits at either kind of slash.
                names = [PureWindowsPath(each).name for each in (value if item.many else [value])]
                parameters[item.name] = names if item.many else names[0]
    return parameters
