"""The table dialog: say what each column is, see the result plotted, and keep the mapping as a profile."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.data.recording import Recording
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.tables import Mapping, load_profile, profile_files, save_profile
from gazekin.core.formats.tables.plain import fitted, recordings_of
from gazekin.core.formats.text import TextTable
from gazekin.widgets.controls import button, confirm, label, row
from gazekin.widgets.import_table_parts import Choice, ColumnList, Preview, Settings
from gazekin.widgets.jobs import Job, Jobs

PREVIEW_ROWS = 5000


class TableDialog(QDialog):
    """`count` tables share this layout, and get the same mapping."""

    LEFT_OUT = 2

    def __init__(
        self,
        table: TextTable,
        mapping: Mapping,
        reason: str,
        count: int,
        jobs: Jobs,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Columns of {table.path.name}")
        self.resize(1120, 660)
        self._table, self._jobs = table.rows(np.arange(len(table)) < PREVIEW_ROWS), jobs
        self._job: Job | None = None
        self.list, self.settings = ColumnList(self._table), Settings()
        self.profiles = Choice({"": "Start from a profile…", **{name: name for name in profile_files()}})
        self.profiles.setMinimumContentsLength(18)
        self.plots = {"gaze": Preview("Gaze"), "body": Preview("Body")}
        self.status = label(wrap=True)
        self.name = QLineEdit(placeholderText="A name for this mapping", maxLength=80)
        self.save = button("Save profile", self._save, "content-save-outline")
        self.leave_out = button("Leave out", lambda: self.done(self.LEFT_OUT))
        self.start = button("Import", self.accept, "import", primary=True)
        self._lay_out(reason, count)
        self.list.changed.connect(self._refresh)
        self.settings.changed.connect(self._refresh)
        self.profiles.currentIndexChanged.connect(self._load)
        self._show(mapping)

    def mapping(self) -> Mapping:
        return self.settings.mapping(self.list.columns())

    def done(self, result: int) -> None:
        if self._job:
            self._job.cancel()
        super().done(result)

    def _lay_out(self, reason: str, count: int) -> None:
        side = QVBoxLayout()
        side.addLayout(self.settings)
        for plot in self.plots.values():
            side.addWidget(plot, 1)
        middle = QHBoxLayout()
        middle.addWidget(self.list, 5)
        middle.addLayout(side, 4)
        shared = f" Your answers serve the {count:,} tables that have these columns." if count > 1 else ""
        layout = QVBoxLayout(self)
        layout.addWidget(label(f"{reason or 'Check what each column is.'}{shared}", "notice", wrap=True))
        layout.addLayout(middle, 1)
        layout.addWidget(self.status)
        cancel = button("Cancel", self.reject)
        layout.addLayout(row(self.profiles, self.name, self.save, None, self.leave_out, cancel, self.start))

    def _show(self, mapping: Mapping) -> None:
        self.list.show_mapping(mapping)
        self.settings.show_mapping(mapping)
        self._refresh()

    def _load(self) -> None:
        try:
            if name := self.profiles.currentData():
                self._show(fitted(load_profile(name), self._table))
        except GazekinError as error:
            self._tell(error)

    def _save(self) -> None:
        name, has_header = self.name.text().strip(), self._table.layout.header_line is not None
        if name in profile_files() and not confirm(self, f"Replace the profile '{name}'?", "Replace"):
            return
        try:
            save_profile(name, replace(self.mapping(), automatic=has_header))
        except GazekinError as error:
            self._tell(error)
            return
        unasked = " Tables with these columns will now open without questions." * has_header
        self.status.setText(f'Saved.{unasked} On the command line: --profile "{name}"')

    def _refresh(self) -> None:
        mapping, table = self.mapping(), self._table
        self.start.setEnabled(False)
        self._job = self._jobs.start(
            "Previewing",
            lambda progress: recordings_of(table, mapping)[0],
            self._preview,
            failed=self._refuse,
            key=(TableDialog, id(self)),
            quiet=True,
        )

    def _preview(self, recording: Recording) -> None:
        streams = {stream.name: stream for stream in recording.streams}
        for name, plot in self.plots.items():
            plot.show_stream(streams.get(name))
        parts = [*streams, *(f"tier '{tier.name}'" for tier in recording.tiers)]
        rate = "".join(f" at {stream.rate_hz:.4g} Hz" for stream in recording.streams[:1] if len(stream) > 1)
        self.status.setText(
            " ".join([f"Gives {', '.join(parts) or 'nothing'}{rate}.", *recording.warnings[:2]])
        )
        for control in (self.start, self.save):
            control.setEnabled(bool(parts))

    def _refuse(self, error: GazekinError) -> None:
        self._tell(error)
        self.save.setEnabled(False)
        for plot in self.plots.values():
            plot.show_stream(None)

    def _tell(self, error: GazekinError) -> None:
        problem = (
            f"{error.problem.rstrip('.')}. {error.remedy}" if isinstance(error, ReadError) else str(error)
        )
        self.status.setText(problem)
