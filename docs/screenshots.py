"""Makes the manual's pictures from a fresh demo study.

xvfb-run -a -s "-screen 0 1366x768x24" .venv/bin/python docs/screenshots.py
"""

import os
import tempfile
from pathlib import Path

import gazekin
from gazekin.app.commands.window import start_qt
from gazekin.app.window import MainWindow
from gazekin.widgets import theme

PICTURES = Path(__file__).with_name("pictures")


def main(scratch: Path) -> None:
    os.environ |= {"GAZEKIN_HOME": str(scratch / "home"), "GAZEKIN_CODER": "coder 1"}
    start_qt("dark")
    gazekin.build_demo(scratch / "Demo study").close()
    study = gazekin.open_study(scratch / "Demo study")
    window = MainWindow(study)
    window.show()
    PICTURES.mkdir(exist_ok=True)

    def save(name: str, workspace: str, session: str, time: float) -> None:
        window.docks.enter(workspace)
        window.document.go_to(session, time)
        window.settle()
        window.grab().save(str(PICTURES / f"{name}.png"))

    save("review", "Review", "S01 kitchen", 12.0)
    theme.apply("light")
    save("annotate", "Annotate", "S01 kitchen", 12.0)
    window.docks.reveal("analyses").choose("regression")
    window.document.show_result(gazekin.run("regression", study.session("S01 kitchen")))
    save("analyse", "Analyse", "S01 kitchen", 12.0)
    window.close()
    study.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
