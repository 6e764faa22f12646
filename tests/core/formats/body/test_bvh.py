import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.errors import ReadError
from gazekin.core.methods import kinematics

# Name, parent and offset, in metres with x forward, y left and z up.
PERSON = [
    ("Hips", -1, (0, 0, 0)),
    ("Chest", 0, (0, 0, 0.35)),
    ("Head", 1, (0, 0, 0.28)),
    ("LeftArm", 1, (0, 0.2, 0.1)),
    ("RightArm", 1, (0, -0.2, 0.1)),
    ("LeftUpLeg", 0, (0, 0.1, 0)),
    ("LeftFoot", 5, (0, 0, -0.8)),
    ("RightUpLeg", 0, (0, -0.1, 0)),
    ("RightFoot", 7, (0, 0, -0.8)),
]
Y_UP = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
Z_UP, BACKWARDS = Rotation.identity(), Rotation.from_euler("y", np.pi) * Y_UP
FRAMES = 20


def write(path, unit=0.01, world=Y_UP, rests=None, lean=0):
    """A take in other axes. Returns the true positions and the head's true rotations."""
    rests = rests or [world] * len(PERSON)
    turns = [
        Rotation.from_rotvec(step)
        for step in np.random.default_rng(0).normal(0, 0.15, (len(PERSON), FRAMES, 3))
    ]
    turns[0] = Rotation.from_euler("y", lean, degrees=True) * turns[0]
    root = np.linspace((0, 0, 0.15 if lean else 0.85), (1, 0.5, 0.15 if lean else 0.85), FRAMES)
    columns, places, poses = [world.apply(root) / unit], [root], [turns[0]]

    def block(joint):
        name, parent, offset = PERSON[joint]
        order, above = ("ZXY", "XYZ", "YZX")[joint % 3], rests[parent] if joint else world
        columns.append((above * turns[joint] * rests[joint].inv()).as_euler(order, degrees=True))
        channels = ["Xposition", "Yposition", "Zposition"] * (not joint) + [
            f"{axis}rotation" for axis in order
        ]
        children = "".join(block(child) for child, each in enumerate(PERSON) if each[1] == joint)
        return (
            f"{'JOINT' if joint else 'ROOT'} {name}\n{{\nOFFSET {' '.join(map(str, above.apply(offset) / unit))}\n"
            f"CHANNELS {len(channels)} {' '.join(channels)}\n{children or 'End Site { OFFSET 0 0 0 }'}\n}}\n"
        )

    text = f"HIERARCHY\n{block(0)}MOTION\nFrames: {FRAMES}\nFrame Time: 0.008333\n"
    path.write_text(text + "".join(" ".join(f"{x:.6f}" for x in row) + "\n" for row in np.hstack(columns)))
    for joint, (_, parent, offset) in list(enumerate(PERSON))[1:]:
        places.append(places[parent] + poses[parent].apply(offset))
        poses.append(poses[parent] * turns[joint])
    return np.stack(places, axis=1), poses[2]


def pose(recording):
    stream = recording.streams["skeleton"]
    return kinematics.forward_kinematics(stream.skeleton, stream.values)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"unit": 1, "world": Z_UP},
        {"unit": 0.001, "rests": [BACKWARDS] * 9},
        {"unit": 0.0254, "world": Z_UP, "rests": [Y_UP] * 9},
        {"rests": list(Rotation.create_group("O")[[3, 7, 1, 20, 11, 5, 9, 14, 2]])},
        {"lean": 90},
    ],
    ids=["cm y up", "m z up", "mm backwards", "inch rest y up", "each joint its own axes", "lying"],
)
def test_any_unit_and_axes_give_the_same_person(tmp_path, opened, options):
    places, head = write(tmp_path / "take.bvh", **options)
    recording = opened(tmp_path / "take.bvh")
    positions, rotations = pose(recording)
    assert np.allclose(positions, places, atol=1e-4) and not recording.warnings
    assert np.allclose(kinematics.to_matrix(rotations[:, 2]), head.as_matrix(), atol=1e-4)
    assert recording.streams["skeleton"].rate_hz == pytest.approx(120)


def test_an_unknown_unit_is_scaled_to_human_size_and_reported(tmp_path, opened):
    places, _ = write(tmp_path / "take.bvh", unit=0.056)
    recording = opened(tmp_path / "take.bvh")
    assert np.allclose(pose(recording)[0], places, atol=0.05) and "scaled" in recording.warnings


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(".", ",").replace(" ", "\t"),
        lambda text: text.rstrip().replace("\n{", " {").replace("Chest", "Upper back"),
    ],
)
def test_spellings(tmp_path, opened, change):
    places, _ = write(tmp_path / "take.bvh")
    (tmp_path / "take.bvh").write_bytes(change((tmp_path / "take.bvh").read_text()).encode())
    assert np.allclose(pose(opened(tmp_path / "take.bvh"))[0], places, atol=1e-4)


@pytest.mark.parametrize(("space", "ending"), [(" ", "\n"), ("\t", " \r\n"), ("  ", "\n\n")])
def test_a_long_take_is_read_piece_by_piece(tmp_path, opened, space, ending):
    places, _ = write(tmp_path / "take.bvh")
    header, motion = (tmp_path / "take.bvh").read_text().split("0.008333\n")
    motion = motion.replace(" ", space).replace("\n", ending) * 500
    (tmp_path / "take.bvh").write_bytes(f"{header}0.008333\n{motion}".encode())
    recording = opened(tmp_path / "take.bvh")
    assert np.allclose(pose(recording)[0], np.tile(places, (500, 1, 1)), atol=1e-4)
    assert "declares 20 frames and holds 10,000" in recording.warnings


def test_cut_short(tmp_path, opened):
    write(tmp_path / "take.bvh")
    (tmp_path / "take.bvh").write_text((tmp_path / "take.bvh").read_text()[:-40])
    recording = opened(tmp_path / "take.bvh")
    assert len(recording.streams["skeleton"]) == FRAMES - 1 and "up to 0.150 s" in recording.warnings


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("MOTION", "", "no MOTION"),
        ("0.008333", "0", "frame time"),
        ("008333\n", "008333\n1 2\n", "frame 1 has 2"),
    ],
)
def test_damage_is_named(tmp_path, opened, old, new, reason):
    write(tmp_path / "take.bvh")
    (tmp_path / "take.bvh").write_text((tmp_path / "take.bvh").read_text().replace(old, new))
    with pytest.raises(ReadError, match=rf"take\.bvh.*{reason}"):
        opened(tmp_path / "take.bvh")


def test_endless_nesting_is_refused(tmp_path, opened):
    (tmp_path / "deep.bvh").write_text(
        "HIERARCHY\n" + "JOINT a\n{\n" * 50_000 + "MOTION Frames: 1 Frame Time: 1\n"
    )
    with pytest.raises(ReadError, match="over 2,000 joints"):
        opened(tmp_path / "deep.bvh")


@pytest.mark.parametrize(
    ("path", "joints", "frames", "rate", "axes"),
    [
        ("xsens/test_mocap.bvh", 23, 112, 60, [2, 0, 1]),
        ("bvh/cmu_12_01_walk.bvh", 31, 524, 120, [2, 0, 1]),
        ("bvh/bvh_test3.bvh", 60, 100, 120, [0, 1, 2]),
        ("bvh/test_mocapbank.bvh", 19, 455, 30, [2, 0, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:Rest pose")
def test_real_takes_stand_at_human_size_and_match_pybvh(data, opened, path, joints, frames, rate, axes):
    recording = opened(data / "wearable" / path)
    stream, (positions, _) = recording.streams["skeleton"], pose(recording)
    assert positions.shape == (frames, joints, 3) and stream.rate_hz == pytest.approx(rate)
    assert 1.3 < (positions[:, stream.skeleton.head, 2] - positions[:, :, 2].min(axis=1)).max() < 1.8
    theirs = pytest.importorskip("pybvh").read_bvh_file(data / "wearable" / path).joint_positions()[..., axes]
    assert np.allclose(positions, theirs * positions.std() / theirs.std(), atol=1e-4)
