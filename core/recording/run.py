"""A protocol while it runs: which step is on, and what the experimenter's keys do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gazekin.core.progress import Progress, silent
from gazekin.core.recording.assembly import CHECKPOINTS, INSTRUCTIONS, SUB_TASK, SYNC, TASK
from gazekin.core.recording.journal import Marked, Shown
from gazekin.core.recording.lsl import Outlet
from gazekin.core.recording.protocols import NaturalTask, Protocol, keyed, protocol_text
from gazekin.core.recording.recorder import Details, Recorder
from gazekin.core.recording.source import Source
from gazekin.core.recording.steps import Step, lay_out, seeded
from gazekin.core.store.study import Study


class Run:
    """Making one starts the recording. Whoever shows a step calls `shown` at that moment, and later `advance`."""

    def __init__(
        self,
        study: Study,
        sources: Sequence[Source],
        protocol: Protocol,
        details: Details,
        progress: Progress = silent,
    ) -> None:
        protocol = seeded(protocol, details.subject)
        self.natural = protocol if isinstance(protocol, NaturalTask) else None
        self.steps = lay_out(study, protocol, details.screen, progress)
        self.number = 0
        self.onset: float | None = None
        """When the step appeared. None until it has."""
        self.running: dict[str, str] = {}
        """The label that is on in each tier."""
        self.markers = self.checkpoints = 0
        self._outlet = Outlet.for_markers() if self.natural and self.natural.send_markers else None
        progress(1, "Connecting")
        details = replace(
            details,
            condition=details.condition or getattr(protocol, "condition", ""),
            protocol=protocol_text(protocol) if type(protocol) is not Protocol else "",
        )
        self.recorder = Recorder(study, sources, details)
        self._checked = self.recorder.now()

    @property
    def step(self) -> Step | None:
        """None once the protocol is over."""
        return self.steps[self.number] if self.number < len(self.steps) else None

    @property
    def keys(self) -> dict[str, tuple[str, str]]:
        """The tier and label that each key marks."""
        if not (natural := self.natural):
            return {}
        return {
            **{key: (TASK, label) for key, label in keyed(natural.tasks)},
            **{key: (SUB_TASK, label) for key, label in keyed(natural.sub_tasks)},
            natural.sync_key.lower(): (SYNC, "sync marker"),
            natural.checkpoint_key.lower(): (CHECKPOINTS, "checkpoint"),
        }

    @property
    def checkpoint_in_s(self) -> float | None:
        """Zero or less when one is due."""
        every = self.natural.checkpoint_every_s if self.natural else 0
        return self._checked + every - self.recorder.now() if every else None

    def shown(self, time: float) -> None:
        self.onset, step = time, self.step or Step("")
        name, file = (step.stimulus.name, step.stimulus.file) if step.stimulus else ("", "")
        self.recorder.note(Shown(time, name, file, step.box, step.canvas, step.target, step.label))
        if step.instruction:
            self._switch(INSTRUCTIONS, step.text, time)
        elif not step.target:
            self._switch(INSTRUCTIONS, "", time)

    def advance(self) -> None:
        self.number, self.onset = min(self.number + 1, len(self.steps)), None

    def press(self, key: str, time: float) -> bool:
        """Returns whether the key means anything. A task's key starts it, and ends it when pressed again."""
        tier, label = self.keys.get(key.lower(), ("", ""))
        if tier == SYNC:
            self._send_marker(time)
        elif tier == CHECKPOINTS:
            self._checkpoint(time)
        elif tier:
            if tier == TASK:
                self._switch(SUB_TASK, "", time)
            self._switch(tier, "" if self.running.get(tier) == label else label, time)
        return bool(tier)

    def close(self) -> None:
        """Withdraw the marker stream."""
        self._outlet = None

    def _switch(self, tier: str, label: str, time: float) -> None:
        if self.running.get(tier, "") == label:
            return
        if ended := self.running.pop(tier, ""):
            self.recorder.note(Marked(time, tier, ended, "end"))
        if label:
            self.running[tier] = label
            self.recorder.note(Marked(time, tier, label, "start"))

    def _send_marker(self, time: float) -> None:
        self.markers += 1
        label = f"sync {self.markers}"
        if self._outlet:
            self._outlet.send_text(label, self.recorder.zero + time)
        self.recorder.note(Marked(time, SYNC, label))

    def _checkpoint(self, time: float) -> None:
        """Where the participant has a display, a target comes up in its middle before the step goes on."""
        if not (self.natural and self.step) or self.step.target:
            return
        self.checkpoints, self._checked = self.checkpoints + 1, time
        name = f"Checkpoint {self.checkpoints}"
        self.recorder.note(Marked(time, CHECKPOINTS, name))
        if screen := self.recorder.details.screen:
            centre = screen.width_px / 2, screen.height_px / 2
            self.steps.insert(self.number, Step(name, self.natural.target_s, target=centre, label=name))
            self.onset = None
