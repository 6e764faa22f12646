from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from gazekin.core.data.geometry import Screen
from gazekin.core.errors import GazekinError
from gazekin.core.recording.protocols import (
    KINDS,
    FreeViewing,
    NaturalTask,
    load_protocol,
    ready_made,
    save_protocol,
)
from gazekin.core.recording.steps import lay_out, seeded

SCREEN = Screen(1920, 1080, 480, 270, 600)


@pytest.fixture
def pictures(tmp_path):
    folder = tmp_path / "lab" / "Größe 眼"
    folder.mkdir(parents=True)
    for number in range(1, 12):
        Image.new("RGB", (40, 30), (number, 0, 0)).save(folder / f"image {number}.PNG")
    return folder


def shown(steps):
    return [step.stimulus.name for step in steps if step.stimulus]


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_protocol_loads_the_same(kind, tmp_path):
    save_protocol(ready_made(kind), tmp_path / "mine.toml")
    assert load_protocol(tmp_path / "mine.toml") == load_protocol(kind.upper().replace(" ", "-"))


def test_pictures_move_with_their_protocol(pictures, tmp_path):
    save_protocol(FreeViewing(pictures=str(pictures)), pictures.parent / "mine.toml")
    moved = pictures.parent.rename(tmp_path / "moved")
    assert load_protocol(moved / "mine.toml").pictures == str(moved.resolve() / pictures.name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image_s = 3", "must name one of"),
        ('protocol = "free viewing"\nimage_s = 2,5', "line 2"),
        ('protocol = "free viewing"\nimage_s = -1', "at least"),
        ('protocol = "free viewing"\nblanks = 1', "blanks"),
        ('protocol = "natural task"\ntasks = ["s = stir"]', "two uses"),
        ('protocol = "natural task"\ntasks = ["stir"]', "a key and a name"),
    ],
)
def test_a_wrong_file_says_why(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(GazekinError, match=f"mine.toml.*{cause}"):
        load_protocol(tmp_path / "mine.toml")


def test_free_viewing_has_the_papers_times_and_the_stated_angle(study, pictures):
    protocol = replace(ready_made("free viewing"), pictures=str(pictures), validation_targets="none")
    steps = lay_out(study, protocol, SCREEN)
    assert [step.seconds for step in steps[1:]] == [5, 10] * 11
    assert shown(steps) == [f"image {number}" for number in range(1, 12)]
    left, top, width, height = steps[2].box
    assert np.degrees(2 * np.arctan(height / 4 / 2 / 600)) == pytest.approx(20, abs=0.02)
    assert (left + width / 2, top + height / 2) == pytest.approx((960, 540), abs=0.5)
    with pytest.raises(GazekinError, match=r"The most is 25\.3°"):
        lay_out(study, replace(protocol, height_deg=30), SCREEN)
    with pytest.raises(GazekinError, match="viewing distance"):
        lay_out(study, protocol, Screen(1920, 1080))


def test_random_order_is_seeded_and_grids_come_between_trials(study, pictures):
    protocol = FreeViewing(pictures=str(pictures), order="random", validate_every=4)
    first, again, other = (lay_out(study, seeded(protocol, name), SCREEN) for name in ("P1", "P1", "P2"))
    assert shown(first) == shown(again) != shown(other) and len(set(shown(first))) == len(study.stimuli) == 11
    targets = [(step.label, step.target) for step in first if step.target]
    assert len(set(targets)) == 3 * 9


def test_a_natural_task_needs_no_display(study):
    assert [step.text for step in lay_out(study, NaturalTask(instructions=("a", "b")), None)] == [
        "a",
        "b",
        "",
    ]
