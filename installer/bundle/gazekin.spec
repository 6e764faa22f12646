# The PyInstaller recipe. build_bundle.py runs it, in an environment that holds Gazekin's wheel.
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

import gazekin

here, work, package = Path(SPECPATH), Path(workpath), Path(gazekin.__file__).parent
sys.path.insert(0, str(here))
import contents
import notices

found = Analysis(
    [str(here / "launch.py")],
    hiddenimports=[
        *contents.modules(package),
        # These libraries import their own parts by name.
        *collect_submodules("loky"),
        *collect_submodules("joblib.externals.loky"),
        *collect_submodules("vispy.gloo.gl", lambda name: "tests" not in name),
        "vispy.app.backends._pyside6",
        "PySide6.QtOpenGL",
        "pylsl",
    ],
    binaries=collect_dynamic_libs("pylsl"),
    datas=[
        (str(package / "resources"), "gazekin/resources"),
        (str(here.parent / "lsl-loopback.cfg"), "."),
        (str(contents.write_imports(package, work / "imports.txt")), "."),
        *collect_data_files("vispy"),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    excludes=["tkinter", "readline", "pip", "PySide6.QtTest", "PySide6.QtDataVisualization"],
)

left_out = (
    # These must match the C library and graphics drivers of the user's system, which may be newer.
    r"^lib(stdc\+\+|gcc_s|mvec|gbm)\.so",
    # Gazekin has its own theme. Qt's GTK one would bring in all of GTK from the machine that builds.
    r"libqgtk3|^lib(gtk|gdk|atk|atspi|cairo|pango|epoxy|pixman)",
    # Qt's on-screen keyboard would bring in all of QML.
    r"virtualkeyboard|Qt6?(Qml|Quick)",
)
unwanted = re.compile("|".join(left_out), re.IGNORECASE)
binaries = [entry for entry in found.binaries if not unwanted.search(entry[0])]
datas = [entry for entry in found.datas if not unwanted.search(entry[0])]

sources = [source for _, source, kind in [*found.scripts, *found.pure, *binaries, *datas] if kind != "SYMLINK"]
licences = Tree(str(notices.gather(sources, work / "licences")), prefix="licences")

icon = str(contents.write_icon(package, work / "gazekin.png"))
archive = PYZ(found.pure)


def program(name, console):
    own_icon = None if sys.platform == "linux" else icon
    return EXE(archive, found.scripts, name=name, console=console, icon=own_icon, exclude_binaries=True, upx=False)


programs = [program("gazekin", console=sys.platform != "darwin")]
if sys.platform == "win32":
    # A Windows program either has a console or cannot print, so the window gets a program of its own.
    programs.append(program("gazekin-window", console=False))
folder = COLLECT(*programs, binaries, datas, licences, name="gazekin", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Gazekin.app",
        icon=icon,
        bundle_identifier="gazekin",
        version=gazekin.__version__,
        info_plist={
            "NSHighResolutionCapable": True,
            "NSCameraUsageDescription": "Gazekin records the camera that you choose.",
            "NSLocalNetworkUsageDescription": "Gazekin looks for Lab Streaming Layer devices to record.",
        },
    )
