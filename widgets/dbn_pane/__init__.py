"""The DBN explorer: open or sketch a drawing, and step through the model."""

from gazekin.widgets.dbn_pane.pane import DbnPane

__all__ = ["DbnPane"]
