import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gazekin.core.formats.tables import load_profile
from gazekin.widgets.import_flow import import_paths
from gazekin.widgets.import_plan import PlanDialog
from gazekin.widgets.import_screen import ScreenDialog
from gazekin.widgets.import_table import TableDialog


@pytest.fixture
def drop(qtbot, document, tmp_path, monkeypatch):
    """`drop({name: text})` imports new files. `drop.dialog(kind)` is the dialog on show."""
    monkeypatch.setenv("GAZEKIN_HOME", str(tmp_path / "home"))
    window = QWidget()
    qtbot.addWidget(window)

    def start(files, folder=False, **options):
        for name, text in files.items():
            (tmp_path / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "lab" / name).write_text(text)
        paths = [tmp_path / "lab"] if folder else [tmp_path / "lab" / name for name in files]
        import_paths(document, paths, window, **options)
        document.jobs.wait()

    def dialog(kind):
        document.jobs.wait()
        return next((each for each in window.findChildren(kind) if each.isVisible()), None)

    def click(button):
        document.jobs.wait()
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        document.jobs.wait()

    def enter(box, text):
        box.selectAll()
        qtbot.keyClicks(box, text)

    start.dialog, start.click, start.enter = dialog, click, enter
    return start


def gaze(seed, unit="deg"):
    return f"time_s,x_{unit},y_{unit}\n0,{seed},1\n0.1,2,3\n"


def test_a_clear_file_goes_in_and_on_show_and_a_second_can_join_it(drop, document):
    drop({"a.csv": gaze(1)})
    assert document.session.name == "a"
    drop({"b.csv": "time_s,knee_deg\n0,1\n1,2\n"}, session=document.session)
    assert [list(session.streams) for session in document.study.sessions] == [["gaze", "body"]]


def test_an_unreadable_file_is_named_and_changes_nothing(drop, document):
    drop({"broken.csv": "time_s,x_px,y_px\n"})
    assert "broken.csv: It has a header and no samples" in document.problems[0]
    assert not document.study.sessions


def test_the_plan_follows_the_pattern_and_runs_only_when_asked(drop, document, qtbot):
    drop({"P1/tea/a.csv": gaze(1), "P2/tea/a.csv": gaze(2), "P2/notes.md": "hello"}, folder=True)
    dialog = drop.dialog(PlanDialog)
    qtbot.keyClicks(dialog.pattern, "{subject}/{scenario")
    assert not dialog.start.isEnabled()
    qtbot.keyClicks(dialog.pattern, "}")
    assert [dialog.rows.topLevelItem(row).text(0) for row in range(3)] == ["P1 tea", "P2 tea", "(left out)"]
    assert not document.study.sessions
    drop.click(dialog.start)
    assert [session.subject for session in document.study.sessions] == ["P1", "P2"]


def test_a_bare_table_is_mapped_plotted_and_kept_as_a_profile(drop, document, qtbot):
    drop({"bare.csv": "".join(f"{row},{-row},7\n" for row in range(50))})
    dialog = drop.dialog(TableDialog)
    assert not dialog.start.isEnabled()
    assert "sampling rate" in dialog.status.text()
    drop.enter(dialog.settings.rate, "50")
    for name, role in (("column 1", "gaze x"), ("column 2", "gaze y")):
        choice = dialog.list.roles[name]
        for _ in range(choice.findText(role) - choice.currentIndex()):
            qtbot.keyClick(choice, Qt.Key.Key_Down)
        qtbot.keyClicks(dialog.list.units[name], "d")
    document.jobs.wait()
    assert dialog.plots["gaze"].listDataItems()[1].yData[-1] == -49
    qtbot.keyClicks(dialog.name, "our rig")
    drop.click(dialog.save)
    assert load_profile("our rig").rate_hz == 50
    drop.click(dialog.start)
    assert (document.session.gaze.unit, document.session.gaze.rate_hz) == ("deg", pytest.approx(50))


def test_the_screen_is_asked_for_once(drop, document):
    drop({"a.csv": gaze(1, "px")})
    dialog = drop.dialog(ScreenDialog)
    assert not dialog.save.isEnabled()
    for box, text in ((dialog.width_px, "800"), (dialog.height_px, "600"), (dialog.scale, "24")):
        drop.enter(box, text)
    drop.click(dialog.save)
    assert document.session.screen.px_per_deg == pytest.approx(24, rel=1e-3)
    drop({"b.csv": gaze(2, "px")})
    assert drop.dialog(ScreenDialog) is None
