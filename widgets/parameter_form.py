"""A form made from a parameters dataclass."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QRegularExpression, Qt, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.analyses.declaration import Parameter, configured, parameters_of
from gazekin.core.analyses.offers import offered
from gazekin.widgets import controls, theme
from gazekin.widgets.document import Document


class ParameterForm(QWidget):
    changed = Signal()

    def __init__(self, declared: type, document: Document) -> None:
        super().__init__()
        self._declared = declared
        self.editors: dict[str, Editor] = {}
        usual, self._advanced = QWidget(), QWidget()
        forms = {False: controls.form(usual), True: controls.form(self._advanced)}
        for parameter in parameters_of(declared):
            self.editors[parameter.name] = editor = _editor(parameter, document, self.changed.emit)
            editor.set(parameter.default)
            editor.setToolTip(controls.tip(parameter.help))
            editor.setAccessibleName(parameter.label)
            if isinstance(editor, _Switch):
                forms[parameter.advanced].addRow(editor)
            else:
                name = parameter.label + (f" ({parameter.unit})" if parameter.unit else "")
                forms[parameter.advanced].addRow(controls.label(name, wrap=True), editor)
        more = QToolButton()
        more.setText("More settings")
        more.setCheckable(True)
        more.setIcon(theme.icon("tune-variant"))
        more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        more.toggled.connect(self._advanced.setVisible)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (usual, more, self._advanced):
            layout.addWidget(part)
        more.setVisible(forms[True].rowCount() > 0)
        self._advanced.hide()

    def value(self) -> Any:
        """The dataclass. Raises GazekinError, naming the field, when a value is not allowed."""
        return configured(self._declared, {name: editor.get() for name, editor in self.editors.items()})

    def set_values(self, values: Mapping[str, Any]) -> None:
        """Show values, and the default for those left out, without emitting `changed`."""
        self.blockSignals(True)
        for parameter in parameters_of(self._declared):
            self.editors[parameter.name].set(values.get(parameter.name, parameter.default))
        self.blockSignals(False)


class _Switch(QCheckBox):
    def get(self) -> bool:
        return self.isChecked()

    def set(self, value: bool) -> None:
        self.setChecked(value)


class _Choice(QComboBox):
    def get(self) -> str:
        return self.currentText()

    def set(self, value: str) -> None:
        self.setCurrentText(value)


class NameChoice(_Choice):
    """Any text, with what the selected sessions have in its list."""

    def __init__(self, picks: str, document: Document) -> None:
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self._picks, self._document = picks, document

    def showPopup(self) -> None:
        text = self.currentText()
        self.clear()
        self.addItems(["", *offered(self._picks, self._document.selection.sessions)])
        self.setCurrentText(text)
        super().showPopup()


class _Ticks(QWidget):
    def __init__(self, choices: tuple[str, ...], changed: Any) -> None:
        super().__init__()
        self._boxes = {choice: QCheckBox(choice) for choice in choices}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        for box in self._boxes.values():
            layout.addWidget(box)
            box.toggled.connect(lambda _: changed())

    def get(self) -> list[str]:
        return [choice for choice, box in self._boxes.items() if box.isChecked()]

    def set(self, values: tuple[str, ...]) -> None:
        for choice, box in self._boxes.items():
            box.setChecked(choice in values)


class _Typed(QLineEdit):
    """Numbers and text. Several texts are separated by semicolons, and several numbers by spaces too."""

    def __init__(self, parameter: Parameter, document: Document) -> None:
        super().__init__()
        self._parameter = parameter
        self.setMinimumWidth(60)
        self.setPlaceholderText("automatic" if parameter.optional else "")
        if parameter.type is not str:
            self.setValidator(QRegularExpressionValidator(QRegularExpression(r"[-+0-9eE.,; ]*"), self))
        if parameter.picks in ("file", "folder"):
            self.addAction(
                theme.icon("folder-open-outline"), self.ActionPosition.TrailingPosition
            ).triggered.connect(self._browse)
        if parameter.picks == "joints":
            self.setPlaceholderText("click joints in 3D")
            self._document = document
            document.joints_picked.connect(self._take_joints)

    def get(self) -> Any:
        parameter, text = self._parameter, self.text().strip()
        if parameter.type is not str:
            text = ";".join(text.replace(", ", " ").replace(";", " ").replace(",", ".").split())
        if parameter.many:
            return [part.strip() for part in text.split(";") if part.strip()]
        return None if parameter.optional and not text else text

    def set(self, value: Any) -> None:
        values = value if self._parameter.many else () if value is None else (value,)
        self.setText("; ".join(f"{each:.12g}" if isinstance(each, float) else str(each) for each in values))

    def _browse(self) -> None:
        title = self._parameter.label
        if self._parameter.picks == "folder":
            chosen = QFileDialog.getExistingDirectory(self, title)
        else:
            chosen = QFileDialog.getOpenFileName(self, title)[0]
        self.setText(chosen or self.text())

    def _take_joints(self) -> None:
        self.setText("; ".join(self._document.joints))


Editor = _Switch | _Choice | _Ticks | _Typed


def _editor(parameter: Parameter, document: Document, changed: Any) -> Editor:
    if parameter.type is bool:
        switch = _Switch(parameter.label)
        switch.toggled.connect(lambda _: changed())
        return switch
    if parameter.choices and parameter.many:
        return _Ticks(parameter.choices, changed)
    if parameter.choices or (
        parameter.picks in ("tier", "label", "channel", "stimulus") and not parameter.many
    ):
        choice = _Choice() if parameter.choices else NameChoice(parameter.picks, document)
        controls.narrow(choice).addItems(parameter.choices)
        choice.currentTextChanged.connect(lambda _: changed())
        return choice
    typed = _Typed(parameter, document)
    typed.textChanged.connect(lambda _: changed())
    return typed
