import numpy as np
import pytest

from gazekin.core.data.video import Video
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.video import FORMATS
from gazekin.core.progress import silent

(VIDEO,) = FORMATS


def write(path, shade=0):
    with VideoWriter(path, (32, 32)) as writer:
        for _ in range(10):
            writer.write(np.full((32, 32, 3), shade, np.uint8))
    return path


def test_a_folder_of_parts_is_one_video_in_numerical_order(tmp_path):
    for part in range(1, 13):
        write(tmp_path / f"walk part {part}.mp4", part * 20)
    assert VIDEO.recognises(Candidate(tmp_path))
    video = Video(VIDEO.read(tmp_path, silent)[0].videos[0].paths)
    shades = [round(video.frame(number).mean() / 20) for number in range(len(video))]
    assert shades == np.repeat(range(1, 13), 10).tolist()


def test_numbered_takes_are_not_joined(tmp_path):
    write(tmp_path / "take 1.mp4")
    write(tmp_path / "take 2.mp4")
    assert not VIDEO.recognises(Candidate(tmp_path))


@pytest.mark.parametrize(("name", "role"), [("P1_ego.MP4", "ego"), ("lego table.mp4", "scene")])
def test_the_name_suggests_the_role(tmp_path, name, role):
    path = write(tmp_path / name)
    assert VIDEO.recognises(Candidate(path))
    assert VIDEO.read(path, silent)[0].videos[0].role == role


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "cut.mp4").write_bytes(write(tmp_path / "whole.mp4").read_bytes()[:300])
    with pytest.raises(ReadError, match=r"cut\.mp4"):
        VIDEO.read(tmp_path / "cut.mp4", silent)
