"""`gazekin --self-test`: the parts that freezing can break, and that opening the demo does not reach."""

from __future__ import annotations

import importlib
import os
import tempfile
import traceback
from pathlib import Path

_HERE = Path(__file__).parent


def imports() -> str:
    """Every import in Gazekin's source, as listed when the bundle was built. Most only run on first use."""
    statements = (_HERE / "imports.txt").read_text("utf-8").splitlines()
    for statement in statements:
        module, *names = statement.split()
        __import__(module, fromlist=names)
        for name in names:
            getattr(importlib.import_module(module), name)
    return f"{len(statements)} modules load"


def process_pool() -> str:
    """A batch in worker processes gives what it gives in this one."""
    import gazekin
    from gazekin.core.analyses import runner

    with tempfile.TemporaryDirectory() as folder:
        study = gazekin.build_demo(Path(folder) / "demo", small=True)
        try:
            with runner.process_pool() as pool:
                worker = pool.submit(os.getpid).result(timeout=120)
                spread = gazekin.run("events", study, executor=pool).tables["events"].to_pandas()
            alone = gazekin.run("events", study).tables["events"].to_pandas()
        finally:
            study.close()
    if worker == os.getpid() or spread.empty or not spread.equals(alone):
        raise RuntimeError("The workers' result differs from this process's.")
    return f"workers find the same {len(spread)} events"


def opengl() -> str:
    """Its absence is no failure, since the 3D view can do without."""
    from gazekin.app.commands.window import start_qt
    from gazekin.widgets.scene.gl import gl_rods

    start_qt(needs_screen=False)
    renderer = gl_rods()
    return renderer.name if renderer else "not available, so 3D is drawn without it"


def lsl() -> str:
    import pylsl

    major, minor = divmod(pylsl.library_version(), 100)
    return f"liblsl {major}.{minor} loads"


def run() -> int:
    os.environ["LSLAPICFG"] = str(_HERE / "lsl-loopback.cfg")
    failed = False
    for check in (imports, process_pool, opengl, lsl):
        try:
            print(f"{check.__name__}: {check()}")
        except Exception:
            print(f"{check.__name__}: FAILED\n{traceback.format_exc()}")
            failed = True
    return int(failed)
