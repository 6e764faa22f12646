"""Shows which sessions an import will make, before it runs."""

from __future__ import annotations

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QGridLayout,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.errors import GazekinError
from gazekin.core.importing.patterns import suggested_patterns
from gazekin.core.importing.plan import Plan, Survey, make_plan
from gazekin.widgets import theme
from gazekin.widgets.controls import button, label, row, tip

ROWS_SHOWN = 2000
_HEADINGS = ("Session", "Subject", "Scenario", "Recording", "Format")


class PlanDialog(QDialog):
    def __init__(self, survey: Survey, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import recordings")
        self.resize(900, 560)
        self._survey = survey
        self.pattern = QComboBox(editable=True)
        recordings = [item.place for each in make_plan(survey.items).sittings for item in each.items]
        self.pattern.addItems(["", *suggested_patterns(recordings[:ROWS_SHOWN])])
        self.pattern.setCompleter(None)  # type: ignore[arg-type]
        if editor := self.pattern.lineEdit():
            editor.setPlaceholderText("{subject}/{scenario}")
        self.subject, self.scenario, self.session = (
            QLineEdit(placeholderText=hint)
            for hint in ("From the pattern", "From the pattern", "Keep them apart")
        )
        self.rows = QTreeWidget()
        self.rows.setRootIsDecorated(False)
        self.rows.setUniformRowHeights(True)
        self.rows.setHeaderLabels(_HEADINGS)
        self.summary = label(wrap=True)
        self.start = button("Import", self.accept, "import", primary=True)
        self.start.setDefault(True)

        fields = QGridLayout()
        editors = {
            "Path pattern": self.pattern,
            "Subject of all": self.subject,
            "Scenario of all": self.scenario,
            "Join all in the session": self.session,
        }
        for column, (title, widget) in enumerate(editors.items()):
            fields.addWidget(label(title), 0, column)
            fields.addWidget(widget, 1, column)
            fields.setColumnStretch(column, 2 if widget is self.pattern else 1)
        hint = (
            "A pattern reads {subject}, {scenario} and {condition} from the paths; * skips part of a name. "
            "Devices with equal details are joined."
        )
        layout = QVBoxLayout(self)
        layout.addLayout(fields)
        layout.addWidget(label(hint, "muted", wrap=True))
        layout.addWidget(self.rows, 1)
        layout.addWidget(self.summary)
        layout.addLayout(row(None, button("Cancel", self.reject), self.start))
        self.pattern.editTextChanged.connect(self._refresh)
        for line in (self.subject, self.scenario, self.session):
            line.textChanged.connect(self._refresh)
        self._refresh()

    def plan(self) -> Plan:
        return make_plan(
            self._survey.items,
            self.pattern.currentText(),
            subject=self.subject.text(),
            scenario=self.scenario.text(),
            session=self.session.text(),
        )

    def _refresh(self) -> None:
        try:
            plan = self.plan()
        except GazekinError as error:
            self.summary.setText(str(error))
            self.start.setEnabled(False)
            return
        self.start.setEnabled(True)
        self.summary.setText(plan.summary())
        self.rows.clear()
        for sitting in plan.sittings[:ROWS_SHOWN]:
            details = [sitting.title, sitting.subject, sitting.scenario]
            for item in sitting.items:
                self._add([*details, item.place.as_posix(), item.format], "")
                details = ["", "", ""]
        for item in plan.pictures[:ROWS_SHOWN]:
            self._add(["(a stimulus)", "", "", item.place.as_posix(), item.format], "muted")
        for path in self._survey.unknown[:ROWS_SHOWN]:
            self._add(["(left out)", "", "", path.name, "Not a recording"], "muted")
        for problem in self._survey.errors:
            self._add(["(left out)", "", "", str(problem), "Unreadable"], "bad")
        for column in range(len(_HEADINGS) - 1):
            self.rows.resizeColumnToContents(column)
            self.rows.setColumnWidth(column, min(self.rows.columnWidth(column) + 16, 380))

    def _add(self, cells: list[str], shade: str) -> None:
        entry = QTreeWidgetItem(self.rows, cells)
        entry.setToolTip(3, tip(cells[3]))
        for column in range(len(cells) if shade else 0):
            entry.setForeground(column, theme.colour(shade))
