import os
import shutil
from pathlib import Path

import pytest

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True, scope="session")
def own_home(tmp_path_factory):
    """Settings, profiles and opened recordings stay out of the user's own folders, and LSL off the network."""
    from gazekin.core.recording.lsl import confine

    confine(tmp_path_factory.mktemp("lsl"))
    os.environ["GAZEKIN_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["GAZEKIN_CODER"] = "tester"


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, holding screen/ and wearable/."""
    folder = os.environ.get("GAZEKIN_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GAZEKIN_TEST_DATA does not name the folder of real recordings")
    return Path(folder)


@pytest.fixture
def study(tmp_path):
    """An empty study."""
    from gazekin.core.store.study import Study

    made = Study.create(tmp_path / "study")
    yield made
    made.close()


@pytest.fixture
def add_session(study, tmp_path):
    """`add_session("name", streams=..., tiers=...)` stores a Recording with those fields, and returns its session."""
    from gazekin.core.data.recording import Recording
    from gazekin.core.store.adding import add_recordings

    def add(name="session", session=None, **fields):
        return add_recordings(study, [Recording(name, tmp_path / name, "test", **fields)], session)[0]

    return add


@pytest.fixture(scope="session")
def qapp_cls():
    from PySide6.QtCore import QCoreApplication, Qt
    from PySide6.QtWidgets import QApplication

    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    return QApplication


@pytest.fixture
def document(qtbot, study):
    """A Document on the `study` fixture. `document.problems` lists what the user was told had failed."""
    from gazekin.widgets.document import Document

    made = Document(study)
    made.problems = []
    made.failed.connect(made.problems.append)
    yield made
    made.close()


@pytest.fixture
def show_pane(qtbot, document):
    """`show_pane(PaneClass)` builds a pane on the `document` fixture, shows it and waits for its jobs."""
    panes = []

    def show(pane_class, size=(900, 500)):
        pane = pane_class(document)
        panes.append(pane)
        pane.resize(*size)
        with qtbot.waitExposed(pane):
            pane.show()
        pane.activateWindow()
        document.jobs.wait()
        return pane

    yield show
    document.close()
    for pane in panes:
        pane.shut_down()
        pane.close()
        pane.deleteLater()


@pytest.fixture(scope="session")
def _demo_folder(tmp_path_factory):
    from gazekin.core.demo import build_demo

    made = build_demo(tmp_path_factory.mktemp("demo") / "demo", small=True)
    made.close()
    return made.path


@pytest.fixture
def demo(_demo_folder, tmp_path):
    """A copy of the small demo study."""
    from gazekin.core.store.study import Study

    made = Study(shutil.copytree(_demo_folder, tmp_path / "demo"))
    yield made
    made.close()


@pytest.fixture
def gazekin_command(capsys):
    """`gazekin_command("info", path)` runs the command line, and returns its exit code, output and errors."""
    from gazekin.app.cli import main

    def run(*words):
        capsys.readouterr()
        code = main([str(word) for word in words])
        return (code, *capsys.readouterr())

    return run


@pytest.fixture
def open_window(request, qtbot, tmp_path, monkeypatch):
    """`open_window(study)` shows the main window at 1366 × 768, with settings of its own, once it has settled."""
    for name in {"study", "demo"} & set(request.fixturenames):
        request.getfixturevalue(name)  # first, so that the study is closed after its windows
    from gazekin.app.window import MainWindow
    from gazekin.widgets import theme

    monkeypatch.setenv("GAZEKIN_HOME", str(tmp_path / "home"))
    windows = []

    def show(study, workspace="Review"):
        if not windows:
            theme.apply("dark")
        window = MainWindow(study, workspace)
        windows.append(window)
        window.resize(1366, 768)
        with qtbot.waitExposed(window):
            window.show()
        window.activateWindow()
        window.settle()
        return window

    yield show
    for window in windows:
        window.close()
        window.deleteLater()
