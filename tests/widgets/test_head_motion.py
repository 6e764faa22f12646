from gazekin.core.analyses.fixations import events_of
from gazekin.core.importing.inputs import open_inputs


def test_views_come_to_show_the_events_that_analyses_use(data, open_window):
    study = open_inputs([data / "wearable" / "glasses3_clip"])[0]
    window = open_window(study)
    pane = window.docks.reveal("events")
    window.settle()
    assert "optic flow" in pane.summary.text() and not window.problems
    final = events_of(study.sessions[0])
    (row,) = [row for row in window.docks.reveal("timeline").canvas.rows if row.title == "eye events"]
    assert row.tier.starts.tolist() == pane.events.starts.tolist() == final.starts.tolist()
