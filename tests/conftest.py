import os
from pathlib import Path

import pytest

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True, scope="session")
def own_home(tmp_path_factory):
    """Settings, profiles and opened recordings stay out of the user's own folders."""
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
