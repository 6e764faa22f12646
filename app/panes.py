"""The panes, and how each workspace arranges them. A pane's module loads when it is first shown."""

from __future__ import annotations

from dataclasses import dataclass

PANES = {
    "sessions": ("Sessions", "sessions.browser:BrowserPane"),
    "player": ("Player", "player.pane:PlayerPane"),
    "scene": ("3D", "scene.pane:ScenePane"),
    "timeline": ("Timeline", "timeline.pane:TimelinePane"),
    "events": ("Events", "events_pane:EventsPane"),
    "sync": ("Sync", "sync_pane:SyncPane"),
    "calibration": ("Calibration", "calibration.pane:CalibrationPane"),
    "scheme": ("Scheme", "annotation.scheme_pane:SchemePane"),
    "fixations": ("Fixations", "annotation.fixations_pane:FixationsPane"),
    "annotations": ("Annotations", "annotation.table_pane:AnnotationsPane"),
    "proposals": ("Proposals", "vision.pane:ProposalsPane"),
    "history": ("History", "history_pane:HistoryPane"),
    "analyses": ("Analysis", "results.analyses_pane:AnalysesPane"),
    "result": ("Result", "results.result_pane:ResultPane"),
    "dbn": ("DBN explorer", "dbn_pane.pane:DbnPane"),
    "record": ("Record", "recording.pane:RecordPane"),
}
"""By key: the title, and the class within `gazekin.widgets`."""

Column = tuple[int, tuple[str, ...]]
"""A share of the width, and its cells from the top. A cell names the panes that are its tabs."""


@dataclass(frozen=True)
class Workspace:
    """The first column runs the full height. The timeline lies under the others."""

    icon: str
    columns: tuple[Column, ...]
    timeline_share: float = 0.33
    keys_code: bool = True

    @property
    def panes(self) -> list[str]:
        return [*(key for _, cells in self.columns for cell in cells for key in cell.split()), "timeline"]


WORKSPACES = {
    "Record": Workspace(
        "record-circle-outline", ((28, ("record",)), (46, ("player",)), (26, ("scene",))), keys_code=False
    ),
    "Review": Workspace(
        "play-box-outline", ((20, ("sessions",)), (53, ("player",)), (27, ("scene sync calibration events",)))
    ),
    "Annotate": Workspace(
        "tag-edit-outline",
        ((21, ("sessions", "scheme")), (49, ("player",)), (30, ("fixations proposals annotations history",))),
        0.36,
    ),
    "Analyse": Workspace(
        "chart-line",
        ((23, ("sessions", "analyses")), (52, ("result dbn",)), (25, ("player scene",))),
        0.22,
        keys_code=False,
    ),
}
