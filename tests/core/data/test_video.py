import pickle
from fractions import Fraction

import av
import numpy as np
import pytest

from gazekin.core.data.video import Video
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import ReadError

SIZE = (160, 96)


def numbered(number):
    """Ten bars that spell a number in binary, over a moving ramp that keeps the encoder predicting."""
    picture = np.empty((SIZE[1], SIZE[0], 3), np.uint8)
    picture[:] = ((np.arange(SIZE[0]) + number) % 160)[:, None]
    picture[:16] = np.repeat((number >> np.arange(10) & 1) * 255, 16)[:, None]
    return picture


def number_in(picture):
    return int((picture[8, 8::16, 1] > 128) @ (1 << np.arange(10)))


def write(path, numbers, times=None, **options):
    with VideoWriter(path, SIZE, **options) as writer:
        for position, number in enumerate(numbers):
            writer.write(numbered(number), None if times is None else times[position])
    return path


def encode(path, codec, options, count=200, first=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options)
        stream.codec_context.width, stream.codec_context.height = SIZE
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(numbered(number))
            frame.pts, frame.time_base = first + number, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


B_FRAMES = "bframes=3:b-adapt=0:scenecut=0"
KINDS = {
    "long.mp4": ("libx264", {"x264-params": f"keyint=250:{B_FRAMES}"}),
    "open.mp4": ("libx264", {"x264-params": f"keyint=30:open-gop=1:{B_FRAMES}"}),
    "open.mkv": ("libx264", {"x264-params": f"keyint=30:open-gop=1:{B_FRAMES}"}),
    "stream.ts": ("libx264", {"x264-params": f"keyint=30:{B_FRAMES}"}),
    "open.ts": ("mpeg2video", {"g": "15", "bf": "2"}),
    "program.mpg": ("mpeg2video", {"g": "15", "bf": "2"}),
    "h264.avi": ("libx264", {"x264-params": f"keyint=30:{B_FRAMES}"}),
    "mpeg4.avi": ("mpeg4", {"g": "15", "bf": "2"}),
    "mjpeg.avi": ("mjpeg", {}),
    "raw.h264": ("libx264", {"x264-params": f"keyint=30:{B_FRAMES}"}),
    "hevc.mp4": ("libx265", {"preset": "ultrafast", "x265-params": "keyint=30:log-level=none"}),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_route_to_a_frame_gives_that_frame(tmp_path, name):
    video = Video(encode(tmp_path / name, *KINDS[name]), cache_bytes=500_000)
    assert len(video) == 200
    assert np.diff(video.times) == pytest.approx(1 / 30, abs=1e-3)
    assert video.player_times[0] == pytest.approx(0, abs=1e-3)
    jumps = np.random.default_rng(0).integers(0, 200, 60)
    route = [*jumps, *range(199, -1, -1), *range(200), *range(3, 200, 4), 159, *range(199, 158, -4), 0]
    assert [number_in(video.frame(number)) for number in route] == route


def test_transport_streams_joined_end_to_end_keep_their_order(tmp_path):
    once = encode(tmp_path / "a.ts", *KINDS["stream.ts"], count=90).read_bytes()
    (tmp_path / "twice.ts").write_bytes(once * 2)
    video = Video(tmp_path / "twice.ts")
    assert video.times - video.times[0] == pytest.approx(np.arange(180) / 30, abs=1e-3)
    assert [number_in(video.frame(number)) for number in (170, 20, 89, 90, 130)] == [80, 20, 89, 0, 40]


@pytest.mark.parametrize("name", ["stream.ts", "open.mkv", "mpeg4.avi"])
def test_a_file_cut_short_gives_the_frames_that_it_has(tmp_path, name):
    path = encode(tmp_path / name, *KINDS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    video = Video(path)
    assert 60 < len(video) < 200
    assert [number_in(video.frame(number)) for number in (55, 3, 31)] == [55, 3, 31]


def test_frames_trimmed_by_an_edit_list_are_not_counted(tmp_path):
    video = Video(encode(tmp_path / "trimmed.mp4", *KINDS["long.mp4"], count=60, first=-15))
    assert len(video) == 45
    assert [number_in(video.frame(number)) for number in (44, 0, 20)] == [59, 15, 35]


def test_capture_times_replace_the_containers(tmp_path):
    video = Video(write(tmp_path / "a.mp4", range(300)), np.arange(300) * 0.04)
    assert video.times[250] == pytest.approx(10)
    assert video.player_times[150] == pytest.approx(5)
    assert number_in(video.frame(video.index_at(6.0))) == 150


def test_variable_rate(tmp_path):
    times = [0, 0.033, 0.1, 0.133]
    video = Video(write(tmp_path / "a.mp4", range(4), times))
    assert video.times == pytest.approx(times)
    assert [video.index_at(time) for time in (-0.01, 0.09, 0.1, 0.15, 0.2)] == [None, 1, 2, 3, None]


def test_dropped_frames_leave_a_gap(tmp_path):
    numbers = np.r_[0:30, 84:120]
    video = Video(write(tmp_path / "a.mp4", numbers), numbers / 30)
    assert video.gaps == pytest.approx(np.array([[1, 2.8]]))
    assert video.index_at(2) is None
    assert number_in(video.frame(video.index_at(3.0))) == 90


@pytest.mark.parametrize(("frames", "stamps"), [(298, 300), (300, 298)])
def test_a_count_mismatch_warns_and_stretches_nothing(tmp_path, frames, stamps):
    video = Video(write(tmp_path / "a.mp4", range(frames)), np.arange(stamps) * 0.04)
    assert video.times == pytest.approx(np.arange(298) * 0.04)
    assert "298" in video.warnings[0] and "300" in video.warnings[0]


def test_bad_stamps_are_mended_and_reported(tmp_path):
    true = 50_000 + np.arange(30) / 30
    stamps = true.copy()
    stamps[[0, 7, 12, 20]] = 0, 0, 9e9, np.nan
    video = Video(write(tmp_path / "a.mp4", range(30)), stamps)
    assert video.times == pytest.approx(true, abs=1e-6)
    assert "4 of its frame times" in video.warnings[0]


def test_parts_follow_each_other(tmp_path):
    paths = [write(tmp_path / f"{part}.mp4", range(part * 10, part * 10 + 10)) for part in range(12)]
    video = Video(paths)
    assert [number_in(video.frame(number)) for number in range(len(video))] == list(range(120))
    assert video.times == pytest.approx(np.arange(120) / 30)


def test_a_part_short_of_stamps_does_not_shift_the_next_after_reopening(tmp_path):
    paths = [write(tmp_path / "a.mp4", range(10)), write(tmp_path / "b.mp4", range(10, 20))]
    first = Video(paths, [np.arange(8) / 30, 5 + np.arange(10) / 30])
    video = pickle.loads(pickle.dumps(Video(paths, first.times, first.index)))
    assert number_in(video.frame(video.index_at(5.0))) == 10
    assert not video.warnings


def test_a_saved_index_opens_without_the_file(tmp_path):
    folder = tmp_path / "Größe 眼" / "Тест 1"
    folder.mkdir(parents=True)
    path = write(folder / "a.mp4", range(10))
    index = Video(path).index
    path.unlink()
    video = Video(path, index=index)
    assert (len(video), video.size) == (10, SIZE)
    with pytest.raises(ReadError, match="missing"):
        video.frame(0)


@pytest.mark.parametrize("content", [b"", b"not a video" * 100, b"ffconcat version 1.0\nfile real.mp4\n"])
def test_what_is_not_a_video_is_refused_by_name(tmp_path, content):
    write(tmp_path / "real.mp4", range(3))
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(ReadError, match=r"bad\.mp4"):
        Video(tmp_path / "bad.mp4")


def test_a_phone_video_is_turned_upright(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30)
        stream.codec_context.width, stream.codec_context.height = SIZE
        stream.set_display_rotation(90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(5))) + stream.encode(None))
    video = Video(tmp_path / "a.mp4")
    assert video.size == SIZE[::-1]
    assert number_in(np.rot90(video.frame(0), -1)) == 5


@pytest.mark.parametrize(("times", "heard"), [(None, 2.5), (100 + np.arange(120) * 0.04, 103.0)])
def test_sound_is_on_the_clock_of_the_frames(tmp_path, times, heard):
    seconds = np.arange(4 * 48_000) / 48_000
    click = np.exp(-(((seconds - 2.5) / 0.002) ** 2)) * np.cos(2 * np.pi * 800 * (seconds - 2.5))
    with VideoWriter(tmp_path / "a.mp4", SIZE, sound_rate=48_000) as writer:
        writer.write_sound(click)
        for number in range(120):
            writer.write(numbered(number))
    video = Video(tmp_path / "a.mp4", times)
    for sound in (video.sound(), video.sound(heard - 0.4, heard + 5, rate=8000)):
        assert sound.times[sound.samples.argmax()] == pytest.approx(heard, abs=5e-4)


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(ValueError), VideoWriter(tmp_path / "a.mp4", SIZE) as writer:
        writer.write(numbered(0))
        writer.write(numbered(1)[:50])
    assert not list(tmp_path.iterdir())


def test_a_live_file_plays_before_it_is_closed(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", SIZE, live=True) as writer:
        for number in range(90):
            writer.write(numbered(number))
        (tmp_path / "crashed.mp4").write_bytes(writer.path.read_bytes())
    video = Video(tmp_path / "crashed.mp4")
    assert len(video) >= 70
    assert number_in(video.frame(65)) == 65
