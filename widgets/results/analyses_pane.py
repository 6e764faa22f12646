"""Choosing an analysis, what it runs on, and its parameters."""

from __future__ import annotations

from typing import Any

from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QVBoxLayout, QWidget

from gazekin.core.analyses.catalogue import ANALYSES
from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.selection import GROUPINGS
from gazekin.core.store.entries import SessionEntry, Subject
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.parameter_form import NameChoice, ParameterForm
from gazekin.widgets.results.running import start_analysis


class AnalysesPane(Pane):
    WATCHES = (SessionEntry, Subject)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._forms: dict[str, ParameterForm] = {}
        self.choice = controls.narrow(QComboBox(maxVisibleItems=40))
        self.choice.setAccessibleName("Analysis")
        self.choice.setModel(_listed_by_group(self))
        self._about = controls.label(look="muted", wrap=True)
        self.preset = controls.narrow(QComboBox())
        self.preset.activated.connect(self._apply_preset)
        self.during = controls.narrow(NameChoice("label", document))
        if typed := self.during.lineEdit():
            typed.setPlaceholderText("all the time")
        self.during.setToolTip(
            "Labels that must all hold, separated by commas: <i>pour tea, not blink, kitchen only</i>"
        )
        self.group_by = controls.narrow(QComboBox())
        self.unusable = QCheckBox("Include unusable sessions")
        self._scope = controls.label(wrap=True)
        self.problem = controls.label(look="notice", wrap=True)
        self.run_button = controls.button("Run", self.run, "play", primary=True)
        self.command("Run the analysis", self.run, "Ctrl+R", "play", everywhere=True)
        self._lay_out()
        self.choice.currentIndexChanged.connect(self._show_analysis)
        self._show_analysis()
        document.selection_changed.connect(self._describe_selection)
        document.analysis_wanted.connect(self.choose)

    def _lay_out(self) -> None:
        self._settings = controls.form()
        for name, field in (("During", self.during), ("Group by", self.group_by), ("Preset", self.preset)):
            self._settings.addRow(name, field)
        page = QWidget()
        self._page = QVBoxLayout(page)
        self._page.setContentsMargins(0, 0, 4, 0)
        self._page.addWidget(self._about)
        self._page.addLayout(self._settings)
        self._page.addWidget(self.unusable)
        self._page.addStretch()
        self.body.setContentsMargins(8, 4, 6, 6)
        self.body.setSpacing(6)
        self.body.addWidget(self.choice)
        self.body.addWidget(controls.scrolled(page), 1)
        self.body.addWidget(self.problem)
        bottom = controls.row(self._scope, self.run_button)
        bottom.setStretch(0, 1)
        self.body.addLayout(bottom)

    @property
    def analysis(self) -> Analysis[Any, Any]:
        return next(analysis for analysis in ANALYSES if analysis.title == self.choice.currentText())

    @property
    def form(self) -> ParameterForm:
        """Each analysis keeps its own form, so its values are still there on coming back."""
        analysis = self.analysis
        if analysis.name not in self._forms:
            self._forms[analysis.name] = ParameterForm(analysis.parameters, self.document)
            self._page.insertWidget(2, self._forms[analysis.name])
        return self._forms[analysis.name]

    def choose(self, name: str) -> None:
        self.choice.setCurrentText(next(analysis.title for analysis in ANALYSES if analysis.name == name))

    def run(self) -> None:
        self._complain("")
        self.document.select(
            during=self.during.currentText().strip(),
            group_by=self.group_by.currentData(),
            include_unusable=self.unusable.isChecked(),
        )
        with self.document.attempt():
            start_analysis(
                self.document, self.analysis, self.document.selection, self.form.value(), self._complain
            )

    def reload(self) -> None:
        chosen = self.group_by.currentData()
        fields = sorted(
            {field for subject in self.document.study.entries(Subject) for field in subject.fields}
        )
        self.group_by.clear()
        self.group_by.addItem("condition, or else scenario", "")
        for grouping in (*GROUPINGS, *fields):
            self.group_by.addItem("session" if grouping == "name" else grouping, grouping)
        self.group_by.setCurrentIndex(max(self.group_by.findData(chosen), 0))
        self._describe_selection()

    def _describe_selection(self) -> None:
        selection = self.document.selection
        present = [session for session in selection.sessions[:2] if session.exists]
        text = (
            f"{len(selection.sessions)} sessions" if len(present) > 1 else present[0].name if present else ""
        )
        times = f", {selection.between[0]:.1f}–{selection.between[1]:.1f} s" if selection.between else ""
        self._scope.setText(f"On {text}{times}" if text else "Select sessions first")
        self.run_button.setEnabled(bool(text))

    def _show_analysis(self) -> None:
        shown = self.form
        for form in self._forms.values():
            form.setVisible(form is shown)
        self._about.setText(self.analysis.about)
        self.preset.clear()
        self.preset.addItems(["default", *self.analysis.presets])
        self._settings.setRowVisible(self.preset, bool(self.analysis.presets))
        self._complain("")

    def _apply_preset(self) -> None:
        self.form.set_values(self.analysis.presets.get(self.preset.currentText(), {}))

    def _complain(self, problem: object) -> None:
        self.problem.setText(str(problem))
        self.problem.setVisible(bool(str(problem)))
        if str(problem):
            self.document.pane_wanted.emit("analyses")


def _listed_by_group(owner: QWidget) -> QStandardItemModel:
    model = QStandardItemModel(owner)
    for group in dict.fromkeys(analysis.group for analysis in ANALYSES):
        heading = QStandardItem(group.upper())
        heading.setEnabled(False)
        model.appendRow(heading)
        for analysis in ANALYSES:
            if analysis.group == group:
                model.appendRow(QStandardItem(analysis.title))
    return model
