import hashlib
import importlib.util
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Cancelled
from gazekin.core.vision import backbone, weights

CONTENT = b"weights"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mock of the Hugging Face client with an empty cache. `fetched` lists what it was asked for."""
    cache = tmp_path / "hub"
    cache.mkdir()

    def fetch(name, file, token, force_download, tqdm_class):
        mock.fetched.append(file)
        with tqdm_class(total=88e6, name="download") as bar:
            bar.update(44e6)
        (cache / file).write_bytes(CONTENT)
        return str(cache / file)

    def cached(name, file):
        return str(cache / file) if (cache / file).exists() else None

    mock = SimpleNamespace(fetched=[], cache=cache, hf_hub_download=fetch, try_to_load_from_cache=cached)
    monkeypatch.setenv("GAZEKIN_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(weights, "library", lambda module: mock)
    monkeypatch.setattr(weights, "_SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(backbone, "_loaded", [])
    return mock


def answer(monkeypatch, text):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdin", Terminal(text))
    monkeypatch.setattr(sys, "stderr", Terminal())


def test_a_script_is_told_the_command_and_nothing_is_fetched(hub, stripes, study, gazekin_command, tmp_path):
    for words in (
        ("run", "saliency", "--model", "learned", "--out", tmp_path / "out"),
        ("vision", "propose"),
    ):
        code, _, errors = gazekin_command(*words[:2], study.path, *words[2:])
        assert code == 1 and "`gazekin vision download`" in errors
    assert "not on this computer" in gazekin_command("vision")[1]
    assert hub.fetched == []


@pytest.mark.parametrize("typed", ["", "\n", "n\n"])
def test_a_terminal_is_asked_and_anything_but_yes_is_no(hub, monkeypatch, typed):
    answer(monkeypatch, typed)
    with pytest.raises(weights.Unavailable):
        weights.require()
    assert "88 MB" in sys.stderr.getvalue() and hub.fetched == []


def test_yes_downloads_once(hub, monkeypatch):
    answer(monkeypatch, "Y\n")
    assert weights.require() == weights.require() == weights.download() == hub.cache
    assert hub.fetched == list(weights.FILES) and "44 of 88 MB" in sys.stderr.getvalue()


def test_a_job_never_asks_the_terminal(hub, monkeypatch):
    answer(monkeypatch, "y\n")
    with ThreadPoolExecutor(1) as jobs, pytest.raises(weights.Unavailable):
        jobs.submit(weights.require).result()
    assert hub.fetched == []


def test_a_download_can_be_cancelled_and_a_damaged_copy_is_fetched_again(hub):
    def stop(share, text):
        if share:
            raise Cancelled

    with pytest.raises(Cancelled):
        weights.download(stop)
    assert weights.find() is None
    (weights.download() / "model.safetensors").write_bytes(b"cut")
    assert (weights.download() / "model.safetensors").read_bytes() == CONTENT


def test_without_a_network_it_says_what_to_do(hub, gazekin_command):
    def unreachable(*words, **named):
        raise ConnectionError("Network is unreachable")

    hub.hf_hub_download = unreachable
    code, _, errors = gazekin_command("vision", "download")
    assert code == 1 and "unreachable" in errors and "gazekin vision folder" in errors


def test_a_folder_is_checked_and_then_remembered(hub, gazekin_command, tmp_path):
    folder = tmp_path / "Größe 眼"
    folder.mkdir()
    assert "no config.json" in gazekin_command("vision", "folder", folder)[2]
    for name in weights.FILES:
        (folder / name).write_bytes(b"other")
    assert "another model" in gazekin_command("vision", "folder", folder)[2] and weights.find() is None
    (folder / "model.safetensors").write_bytes(CONTENT)
    assert gazekin_command("vision", "folder", folder)[0] == 0
    assert weights.require() == folder and hub.fetched == []


def test_without_the_extra_it_says_how_to_add_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert importlib.util.find_spec("torch") is None
    with pytest.raises(GazekinError, match=r"\[vision\]"):
        weights.find()
