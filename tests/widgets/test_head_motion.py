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


def test_a_recording_under_way_is_left_alone(data, open_window, qtbot):
    study = open_inputs([data / "wearable" / "glasses3_clip"])[0]
    window = open_window(study, "Record")
    pane, jobs, started = window.docks.reveal("record"), window.document.jobs, set()
    jobs.wait()
    jobs.changed.connect(lambda: started.update(job.title for job in jobs.running))
    pane.sources.replay.setCurrentIndex(1)
    pane.button.click()
    qtbot.waitUntil(lambda: pane.conductor.state == "recording", timeout=30_000)
    qtbot.waitUntil(lambda: pane.conductor.run.recorder.now() > 2.5, timeout=30_000)
    while_live = set(started)
    pane.button.click()
    qtbot.waitUntil(lambda: pane.conductor.state == "idle", timeout=30_000)
    assert "Measuring head motion" not in while_live
    qtbot.waitUntil(lambda: "Measuring head motion" in started, timeout=30_000)
