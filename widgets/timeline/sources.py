"""Which rows the timeline shows for a session, and the menu that chooses them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QMenu

from gazekin.core.analyses import body
from gazekin.core.analyses.fixations import events_of, has_events
from gazekin.core.coding import edits
from gazekin.core.coding.scheme import COLOURS, Scheme, scheme_of
from gazekin.core.colours import series
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import BLINKS, FIXATIONS, SACCADES, Tier
from gazekin.core.methods.events import LABELS
from gazekin.core.methods.kinematics import ANGLES, joint_angles
from gazekin.core.store.entries import TierEntry
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.annotation.coding import only_coding
from gazekin.widgets.document import Document
from gazekin.widgets.timeline.rows import BandRow, Row, SignalRow

FIRST_TIER = "annotations"
"""Offered while a session has no tier to code on."""
EVENTS = "events"
_EVENT_COLOURS = {label: series(number) for number, label in enumerate(LABELS)}
_MOST_CHANNELS_IN_A_ROW = 4
_HEAD = ("derived", body.HEAD_POSE)
"""Shown at first where a skeleton is all there is."""
_SETTING = "timeline/rows"

Key = tuple[str, ...]
"""A row's identity across sessions: its kind, then names."""


class Sources(QObject):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.fit = False
        saved = json.loads(str(controls.settings().value(_SETTING, "[]")))
        self._choices: dict[Key, bool] = {tuple(key): shown for key, shown in saved}
        self._computed: dict[Key, Any] = {}
        self._asked: set[Key] = set()
        self._signals: dict[tuple[Any, ...], SignalRow] = {}
        self._colours: dict[str, dict[str, str]] = {}
        document.session_changed.connect(self._forget)
        document.edited.connect(self._on_edit)
        document.result_changed.connect(self._asked.clear)

    def rows(self, session: Session) -> list[Row]:
        earlier, self._signals = self._signals, {}
        rows: list[Row] = []
        for row in self._rows(session):
            if isinstance(row, BandRow):
                rows.append(row)
            else:  # a signal's axis is worth keeping through edits
                self._signals[row] = earlier.get(row) or SignalRow(*row)
                self._signals[row].fit = self.fit
                rows.append(self._signals[row])
        return rows

    def _rows(self, session: Session) -> Iterator[BandRow | tuple[str, Stream, tuple[int, ...]]]:
        scheme = scheme_of(session.study)
        if session.trials and self._shown(("trials",), True):
            yield BandRow("trials", _trials(session), self._colouring(scheme, "trials"))
        yield from ((stream.name, stream, _together(stream)) for stream in self.document.tracks("signal"))
        for name in session.stream_entries:
            if self._shown(("stream", name), name == _first_stream(session)):
                yield name, session.streams[name], _together(session.streams[name])
        yield from self._chosen_channels(session)
        for tier in self.document.tracks("tier"):
            yield BandRow(tier.name, tier, self._colouring(scheme, tier.name, _EVENT_COLOURS))
        if has_events(session) and self._shown((EVENTS,), True):
            events = self._later((EVENTS,), lambda: _events(session))
            colour = self._colouring(scheme, EVENTS, _EVENT_COLOURS)
            yield BandRow(
                "eye events", Tier.of(EVENTS, []) if events is None else events, colour, fixations=True
            )
        yield from self._coded_rows(session, scheme)
        yield from ((stream.name, stream, (0, 1)) for stream in self.document.tracks("predicted gaze"))
        for name, tier_entry in session.tier_entries.items():
            if tier_entry.recorded and self._shown(("tier", name), _tier_shown_at_first(tier_entry)):
                colour = self._colouring(scheme, name, _EVENT_COLOURS)
                yield BandRow(name, session.tier(tier_entry), colour, entry=tier_entry)

    def _coded_rows(self, session: Session, scheme: Scheme) -> Iterator[BandRow]:
        """In the scheme's order, with an empty row for each of its tiers that this coder has yet to code."""
        entries = {name: entry for name, entry in session.tier_entries.items() if not entry.recorded}
        listed = [
            name
            for tier in scheme.tiers
            if not tier.within
            for name in (tier.name, *scheme.inner_tiers(tier.name))
        ]
        others_shown = self._shown(("other coders",), True)
        for name in dict.fromkeys([*listed, *(entry.name for entry in entries.values())] or [FIRST_TIER]):
            own, colour = edits.own_tier(session, name), self._colouring(scheme, name)
            theirs = {title: entry for title, entry in entries.items() if entry.name == name}
            theirs = {title: entry for title, entry in theirs.items() if others_shown or entry == own}
            depth = sum(name in scheme.inner_tiers(tier.name) for tier in scheme.tiers)
            if not self._shown(("tier", name), True):
                continue
            for entry in theirs.values():
                title = name if entry == own or len(theirs) == 1 else f"{name} ({entry.coder})"
                yield BandRow(title, session.tier(entry), colour, True, entry, depth)
            if not theirs:
                yield BandRow(name, Tier.of(name, []), colour, True, None, depth)

    def _chosen_channels(self, session: Session) -> Iterator[tuple[str, Stream, tuple[int, ...]]]:
        choices: dict[Key, bool] = {_HEAD: not _first_stream(session)}
        for key in [key for key, shown in (choices | self._choices).items() if shown]:
            entry = session.stream_entries.get(key[1]) if key[0] in ("channel", "joint") else None
            stream = None
            if key[0] == "channel" and entry and key[2] in entry.channels:
                yield f"{key[1]}: {key[2]}", session.streams[key[1]], (entry.channels.index(key[2]),)
            elif key[0] == "joint" and entry and entry.skeleton and key[2] in entry.skeleton.names:
                stream = self._later(key, partial(_angles, session, *key[1:]))
            elif key[0] == "derived" and key[1] in body.derived_names(session):
                stream = self._later(key, partial(body.derived_stream, session, key[1]))
            if stream is None:
                continue
            for unit in dict.fromkeys(stream.units):
                yield key[-1], stream, tuple(n for n, each in enumerate(stream.units) if each == unit)

    def fill_menu(self, menu: QMenu) -> None:
        menu.clear()
        if (session := self.document.session) is None:
            return
        if session.trials:
            self._offer(menu, "Trials", ("trials",), True)
        if has_events(session):
            self._offer(menu, "Eye events", (EVENTS,), True)
        tiers = menu.addMenu("Tiers")
        self._offer(tiers, "Other coders' tiers", ("other coders",), True)
        tiers.addSeparator()
        names = {tier.name: True for tier in scheme_of(session.study).tiers}
        names |= {
            name if t.recorded else t.name: _tier_shown_at_first(t)
            for name, t in session.tier_entries.items()
        }
        for name, at_first in names.items():
            self._offer(tiers, name, ("tier", name), at_first)
        menu.addSeparator()
        for name, entry in session.stream_entries.items():
            channels = menu.addMenu(controls.menu_text(name))
            if len(entry.channels) <= _MOST_CHANNELS_IN_A_ROW or name == _first_stream(session):
                self._offer(channels, "Together", ("stream", name), name == _first_stream(session))
            for joint in entry.skeleton.names if entry.skeleton else ():
                self._offer(channels, f"{joint} angles", ("joint", name, joint))
            for channel, unit in zip(entry.channels, entry.units, strict=True):
                if unit != "quaternion":
                    self._offer(channels, channel, ("channel", name, channel))
        for name in body.derived_names(session):
            self._offer(menu, name, ("derived", name), name == body.HEAD_POSE and not _first_stream(session))

    def show(self, key: Key, shown: bool) -> None:
        self._choices[key] = shown
        controls.settings().setValue(_SETTING, json.dumps(list(self._choices.items())))
        self.changed.emit()

    def _offer(self, menu: QMenu, text: str, key: Key, at_first: bool = False) -> None:
        action = menu.addAction(controls.menu_text(text))
        action.setCheckable(True)
        action.setChecked(self._shown(key, at_first))
        action.toggled.connect(partial(self.show, key))

    def _shown(self, key: Key, at_first: bool) -> bool:
        return self._choices.get(key, at_first)

    def _later(self, key: Key, compute: Callable[[], Any]) -> Any:
        """What a job has computed so far. The rows are made again when it delivers."""
        session = self.document.session

        def done(value: Any) -> None:
            if session == self.document.session and value is not self._computed.get(key):
                self._computed[key] = value
                self.changed.emit()

        def failed(error: Exception) -> None:
            self.document.told.emit(f"The timeline has no {key[-1]}. {error}")
            done(None)

        if key not in self._asked:
            self._asked.add(key)
            start = self.document.jobs.start
            start("Timeline", lambda progress: compute(), done, failed=failed, key=(self, key), quiet=True)
        return self._computed.get(key)

    def _colouring(
        self, scheme: Scheme, tier: str, fixed: dict[str, str] | None = None
    ) -> Callable[[str], QColor]:
        """The scheme's colours, and for other labels the next that this tier has not used."""
        given = self._colours.setdefault(tier, {})
        listed = (fixed or {}) | {label.name: label.colour for label in scheme.labels_of(tier)}
        spare = [colour for colour in COLOURS if fixed or colour not in listed.values()] or list(COLOURS)

        @lru_cache(maxsize=256)
        def colour(label: str) -> QColor:
            return QColor(listed.get(label) or given.setdefault(label, spare[len(given) % len(spare)]))

        return colour

    def _forget(self) -> None:
        self._computed.clear()
        self._asked.clear()

    def _on_edit(self, change: Change) -> None:
        if not only_coding(change):
            self._asked.clear()


def _together(stream: Stream) -> tuple[int, ...]:
    """The first few channels that can share an axis."""
    most = 3 if stream.kind == "markers" else _MOST_CHANNELS_IN_A_ROW
    return tuple(n for n, unit in enumerate(stream.units) if unit == stream.unit)[:most]


def _first_stream(session: Session) -> str:
    """The gaze, or else any stream whose channels mean something to the eye."""
    plain = {name: entry for name, entry in session.stream_entries.items() if not entry.skeleton}
    return min(plain, key=lambda name: (name != "gaze", plain[name].kind != "gaze"), default="")


def _events(session: Session) -> Tier:
    """Without waiting for the head's motion to be measured from video, which an analysis will do."""
    return events_of(session, wait=False).tier()


def _tier_shown_at_first(entry: TierEntry) -> bool:
    """A device's own eye events would repeat the row of detected ones."""
    return not (entry.recorded and entry.name.startswith((FIXATIONS, SACCADES, BLINKS)))


def _trials(session: Session) -> Tier:
    def compute() -> Tier:
        trials, stimuli = session.trials, session.study.stimuli
        labels = [
            " · ".join(filter(None, (stimuli[trial.stimulus].name, trial.condition))) for trial in trials
        ]
        return Tier.of("trials", [trial.start for trial in trials], [trial.end for trial in trials], labels)

    return session.cached("trials as a tier", compute)


def _angles(session: Session, name: str, joint: str) -> Stream:
    stream = session.streams[name]
    assert stream.skeleton is not None
    angles = joint_angles(stream.skeleton, stream.values, [stream.skeleton.names.index(joint)])[:, 0]
    return Stream(joint, "signal", stream.times, angles, ANGLES, ("deg",) * 3)
