"""One result: its notes and figures as a page, and its tables."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QComboBox, QFileDialog, QLabel, QTabWidget, QToolButton, QVBoxLayout, QWidget

from gazekin.core.analyses.result import Figure, Result, Table
from gazekin.core.paths import file_name
from gazekin.core.sharing.figures import FIGURE_FORMATS
from gazekin.core.sharing.results import export_one
from gazekin.core.sharing.text import table_html
from gazekin.widgets import controls, theme
from gazekin.widgets.document import Document
from gazekin.widgets.results.figure_view import FigureView
from gazekin.widgets.table_view import TableView

_FIGURES_AT_ONCE = 200
_SUMMARY_ROWS = 60  # a short table that comes before the figures is shown above them


class ResultView(QTabWidget):
    def __init__(self, document: Document) -> None:
        super().__init__(documentMode=True)
        self._document = document
        self.result: Result | None = None
        self.figures: list[FigureView] = []
        self._page = controls.scrolled(QWidget())
        self._page.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._tables: list[Table] = []
        self.table_choice = controls.narrow(QComboBox())
        self.table_choice.currentIndexChanged.connect(self._show_table)
        self.table = TableView()
        self.table.linked.connect(document.follow)
        self._caption = controls.label(look="muted", wrap=True)
        tables = QWidget()
        layout = QVBoxLayout(tables)
        layout.setContentsMargins(6, 6, 6, 0)
        save = controls.button(
            "Save CSV…", lambda: self._save(self._tables[self.table_choice.currentIndex()])
        )
        layout.addLayout(controls.row(self.table_choice, save))
        layout.addWidget(self._caption)
        layout.addWidget(self.table)
        self.addTab(self._page, "Figures")
        self.addTab(tables, "Tables")

    def show_result(self, result: Result | None) -> None:
        if result is self.result:
            return
        self.result = result
        for view in self.figures:
            view.stop()
        self.figures = []
        self._page.takeWidget().deleteLater()
        self._page.setWidget(self._build_page(result) if result else QWidget())
        self._tables = result.of_type(Table) if result else []
        self.table_choice.clear()
        self.table_choice.addItems(
            [f"{table.title or table.name} ({len(table):,} rows)" for table in self._tables]
        )
        self.setTabEnabled(1, bool(self._tables))
        self.setCurrentIndex(0 if self.figures or not self._tables else 1)

    def _build_page(self, result: Result) -> QWidget:
        page = QWidget(autoFillBackground=True)
        page.setBackgroundRole(QPalette.ColorRole.Base)
        layout = QVBoxLayout(page)
        for note in result.notes:
            layout.addWidget(controls.label(note.text, "notice" if note.warning else "", wrap=True))
        figures = result.of_type(Figure)
        first = next((item for item in result.items if isinstance(item, Table | Figure)), None)
        if isinstance(first, Table) and len(first) <= _SUMMARY_ROWS:
            summary = QLabel(table_html(first), textFormat=Qt.TextFormat.RichText, wordWrap=True)
            layout.addWidget(controls.label(first.title, "heading", wrap=True))
            layout.addWidget(summary)
        for figure in figures[:_FIGURES_AT_ONCE]:
            view = FigureView(figure, self._document.jobs)
            view.linked.connect(self._document.follow)
            self.figures.append(view)
            save = QToolButton()
            save.setIcon(theme.icon("download-outline"))
            save.setToolTip("Save this figure as SVG, PDF or PNG")
            save.clicked.connect(lambda _=False, figure=figure: self._save(figure))
            layout.addSpacing(6)
            layout.addLayout(controls.row(controls.label(figure.title, "heading", wrap=True), save))
            layout.addWidget(view)
            layout.addWidget(controls.label(figure.caption, "muted", wrap=True))
        if len(figures) > _FIGURES_AT_ONCE:
            layout.addWidget(controls.label(f"Export the result for all {len(figures)} figures.", "notice"))
        layout.addStretch()
        return page

    def _show_table(self, index: int) -> None:
        table = self._tables[index] if index >= 0 else Table("", {})
        self.table.show_table(table)
        self._caption.setText(table.caption)
        self._caption.setVisible(bool(table.caption))

    def _save(self, item: Figure | Table) -> None:
        formats = FIGURE_FORMATS if isinstance(item, Figure) else ("csv",)
        filters = ";;".join(f"{name.upper()} (*.{name})" for name in formats)
        chosen, _ = QFileDialog.getSaveFileName(self, "Save", f"{file_name(item.name)}.{formats[0]}", filters)
        if chosen and (result := self.result):
            self._document.jobs.start(
                f"Saving {Path(chosen).name}",
                lambda _: export_one(item, Path(chosen), result.simulated),
                lambda path: self._document.told.emit(f"Saved {path}"),
            )
