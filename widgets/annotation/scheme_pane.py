"""The study's coding scheme: tiers and labels with their keys, and who is coding."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import (
    QColorDialog,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QMenu,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
)

from gazekin.core.coding import scheme
from gazekin.core.coding.scheme import Label, SchemeTier, scheme_of
from gazekin.widgets import controls, theme
from gazekin.widgets.annotation.coding import Coding, swatch
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane

FIRST_TIER = "task"
_NAME, _KEY, _KIND = range(3)
_ID = Qt.ItemDataRole.UserRole
_REACTION = "coding/reaction_ms"


class SchemePane(Pane):
    WATCHES = (SchemeTier, Label)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.coding, self.tree = Coding.of(document), QTreeWidget()
        self.name, self.coder, self.reaction = QLineEdit(placeholderText="Name"), QLineEdit(), QSpinBox()
        self.add_tier_button = controls.button("Add tier", partial(self._add, as_tier=True))
        self._advice = controls.label(look="muted", wrap=True)
        self._items: dict[str, QTreeWidgetItem] = {}
        self._current = ""
        self._lay_out()
        self.name.returnPressed.connect(self._add)
        self.name.textEdited.connect(self._play_on_space)
        self.coder.editingFinished.connect(self._set_coder)
        self.reaction.valueChanged.connect(self._set_reaction)
        self.reaction.setValue(int(str(controls.settings().value(_REACTION, 0))))
        self.tree.itemChanged.connect(self._typed)
        self.tree.itemDoubleClicked.connect(self._edit_cell)
        self.tree.itemClicked.connect(lambda item: setattr(self, "_current", item.data(_NAME, _ID)))
        self.tree.customContextMenuRequested.connect(self._show_menu)
        self.coding.changed.connect(self._show_running)

    def _lay_out(self) -> None:
        self.tree.setHeaderLabels(["Tier and label", "Key", "Kind"])
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.EditKeyPressed)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.setIndentation(12)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.tree.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self.reaction.setRange(0, 2000)
        self.reaction.setSingleStep(50)
        self.reaction.setSuffix(" ms")
        self.reaction.setToolTip("While the video plays, a key counts as pressed this much earlier")
        self.coder.setToolTip("Each coder's annotations go on tiers of their own")
        self._collect = self.command("Add the labels in use to the scheme", self._adopt)
        form = QFormLayout()
        form.addRow("Coder", controls.row(self.coder, controls.label("Reaction"), self.reaction))
        self.body.setContentsMargins(4, 4, 4, 4)
        self.body.setSpacing(4)
        self.body.addLayout(
            controls.row(self.name, controls.button("Add label", self._add), self.add_tier_button)
        )
        self.body.addWidget(self.tree, 1)
        self.body.addWidget(self._advice)
        self.body.addLayout(form)

    def reload(self) -> None:
        found = scheme_of(self.document.study)
        scrolled = self.tree.verticalScrollBar().value()
        self.tree.blockSignals(True)
        self.tree.clear()
        self._items = {}
        for top in (tier for tier in found.tiers if not tier.within):
            for tier in filter(None, map(found.tier, (top.name, *found.inner_tiers(top.name)))):
                outer = found.tier(tier.within)
                branch = self._add_item(
                    tier, self._items[outer.id] if outer else self.tree.invisibleRootItem()
                )
                for label in found.labels_of(tier.name):
                    self._add_item(label, branch)
        self.tree.expandAll()
        if self._current in self._items:
            self.tree.setCurrentItem(self._items[self._current])
        self.tree.blockSignals(False)
        self.tree.verticalScrollBar().setValue(scrolled)
        self._advice.setText(
            "Space plays. A label's key starts its state, and ends it. Right-click for more."
            if found.labels
            else "Type a label, such as pour tea, and press Return. Its key then codes while the video plays."
        )
        self._show_running()

    def _add_item(self, entry: SchemeTier | Label, parent: QTreeWidgetItem) -> QTreeWidgetItem:
        if isinstance(entry, Label):
            item = QTreeWidgetItem(
                parent, [entry.name, entry.key.upper(), "point" if entry.point else "state"]
            )
            item.setIcon(_NAME, swatch(entry.colour))
        else:
            item = QTreeWidgetItem(
                parent, [entry.name, "", "one at a time" if entry.exclusive else "may overlap"]
            )
            font = item.font(_NAME)
            font.setBold(True)
            item.setFont(_NAME, font)
        item.setData(_NAME, _ID, entry.id)
        item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        item.setTextAlignment(_KEY, Qt.AlignmentFlag.AlignCenter)
        self._items[entry.id] = item
        return item

    def _show_running(self) -> None:
        if not self.isVisible():
            return
        found, running = scheme_of(self.document.study), {(s.tier.name, s.label) for s in self.coding.running}
        self.tree.blockSignals(True)
        for label in found.labels:
            if item := self._items.get(label.id):
                is_running = (found.tier_of(label).name, label.name) in running
                item.setText(_KIND, "● running" if is_running else "point" if label.point else "state")
                item.setForeground(_KIND, theme.colour("good" if is_running else "muted"))
        self.tree.blockSignals(False)
        if not self.coder.hasFocus():
            self.coder.setText(self.document.study.coder)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.coding.listen(self)
        self._show_running()

    def restyle(self) -> None:
        self._show_running()

    def shut_down(self) -> None:
        self.coding.end_running()

    def _entry(self, item: QTreeWidgetItem | None) -> SchemeTier | Label | None:
        found, wanted = scheme_of(self.document.study), item.data(_NAME, _ID) if item else None
        entries: list[SchemeTier | Label] = [*found.tiers, *found.labels]
        return next((entry for entry in entries if entry.id == wanted), None)

    def _add(self, as_tier: bool = False) -> None:
        """A label goes on the tier that is marked in the list."""
        study, name, marked = (
            self.document.study,
            self.name.text().strip(),
            self._entry(self.tree.currentItem()),
        )
        tiers = scheme_of(study).tiers
        tier = (
            scheme_of(study).tier_of(marked)
            if isinstance(marked, Label)
            else marked or next(iter(tiers), None)
        )
        with self.document.attempt():
            made = (
                scheme.add_tier(study, name)
                if as_tier
                else scheme.add_label(study, tier.name if tier else FIRST_TIER, name)
            )
            self._current = made.id
            self.name.clear()
            self.outdate()
        self.name.setFocus()

    def _play_on_space(self, text: str) -> None:
        """The field keeps the focus for the next label, and no name starts with a space."""
        if text == " ":
            self.name.clear()
            self.tree.setFocus()
            self.document.clock.play()

    def _soon(self, change: Callable[[], object]) -> None:
        """A change fills the tree again, which must wait until the tree has finished with its item."""

        def attempt() -> None:
            with self.document.attempt():
                change()
            self.outdate()

        QTimer.singleShot(0, self, attempt)

    def _typed(self, item: QTreeWidgetItem, column: int) -> None:
        study, entry, text = self.document.study, self._entry(item), item.text(column).strip()
        if isinstance(entry, Label) and column == _NAME:
            self._soon(partial(self._rename, entry, text))
        elif isinstance(entry, Label) and column == _KEY:
            self._soon(partial(scheme.change_label, study, entry, key=text))
        elif entry and column == _NAME:
            self._soon(partial(scheme.rename_tier, study, entry.name, text))
        else:
            self._soon(lambda: None)

    def _rename(self, label: Label, name: str) -> None:
        """It may touch every session, so it is a job."""
        study, tell = self.document.study, self.document.told.emit
        tier = scheme_of(study).tier_of(label).name
        verb = "Merged" if name != label.name and scheme_of(study).label(tier, name) else "Renamed"
        self.document.jobs.start(
            "Renaming a label",
            lambda progress: scheme.rename_label(study, tier, label.name, name),
            lambda count: tell(
                f'{verb} "{label.name}" as "{name}" in {count} annotations. Ctrl+Z undoes it.'
            ),
        )

    def _edit_cell(self, item: QTreeWidgetItem, column: int) -> None:
        study, entry = self.document.study, self._entry(item)
        if column == _KIND and isinstance(entry, Label):
            self._soon(partial(scheme.change_label, study, entry, point=not entry.point))
        elif column == _KIND and isinstance(entry, SchemeTier):
            self._soon(partial(scheme.change_tier, study, entry, exclusive=not entry.exclusive))
        else:
            self.tree.editItem(item, column if isinstance(entry, Label) else _NAME)

    def _show_menu(self, position: QPoint) -> None:
        menu = self.menu_for(self.tree.itemAt(position))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.tree.viewport().mapToGlobal(position))

    def menu_for(self, item: QTreeWidgetItem | None) -> QMenu:
        menu, study, entry = QMenu(self), self.document.study, self._entry(item)
        found = scheme_of(study)

        def offer(into: QMenu, text: str, change: Callable[[], object]) -> None:
            into.addAction(controls.menu_text(text)).triggered.connect(lambda: self._soon(change))

        if isinstance(entry, Label):
            offer(menu, "Colour…", partial(self._pick_colour, entry))
            kind = "Make it a state" if entry.point else "Make it a point"
            offer(menu, kind, partial(scheme.change_label, study, entry, point=not entry.point))
            merge = menu.addMenu("Merge into")
            for other in found.labels_of(found.tier_of(entry).name):
                if other != entry:
                    offer(merge, other.name, partial(self._rename, entry, other.name))
            offer(menu, "Remove from the scheme", partial(scheme.remove_label, study, entry))
        elif entry:
            rule = "Let states overlap" if entry.exclusive else "One state at a time"
            offer(menu, rule, partial(scheme.change_tier, study, entry, exclusive=not entry.exclusive))
            inside = menu.addMenu("Sub-tasks of")
            for name in ("", *(tier.name for tier in found.tiers if tier != entry)):
                offer(inside, name or "No other tier", partial(scheme.change_tier, study, entry, within=name))
            offer(menu, "Remove from the scheme", partial(scheme.remove_tier, study, entry))
        menu.addSeparator()
        menu.addAction(self._collect)
        return menu

    def _pick_colour(self, label: Label) -> None:
        if (colour := QColorDialog.getColor(QColor(label.colour), self, "Colour")).isValid():
            scheme.change_label(self.document.study, label, colour=colour.name())

    def _adopt(self) -> None:
        study = self.document.study
        self.document.jobs.start("Collecting labels", lambda progress: scheme.adopt_labels_in_use(study))

    def _set_coder(self) -> None:
        self.coding.set_coder(self.coder.text())
        self.coder.setText(self.document.study.coder)

    def _set_reaction(self, milliseconds: int) -> None:
        self.coding.reaction_s = milliseconds / 1000
        controls.settings().setValue(_REACTION, milliseconds)
