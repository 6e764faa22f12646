import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.analyses import body
from gazekin.core.analyses.calibration.scene_camera import camera_of
from gazekin.core.analyses.fixations import fixations_of
from gazekin.core.demo import build, build_demo, devices, rooms
from gazekin.core.demo.figure import JOINT, SKELETON
from gazekin.core.demo.take import simulate
from gazekin.core.errors import GazekinError
from gazekin.core.methods import kinematics
from gazekin.core.progress import Cancelled, silent
from gazekin.core.store.rois import roi_hits


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    shares = []
    study = build_demo(
        tmp_path_factory.mktemp("demo") / "Größe 眼", lambda share, _: shares.append(share), small=True
    )
    assert len(shares) > 10 and shares == sorted(shares)
    yield study
    study.close()


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    """The small demo's take and its devices' logs, from the same seed."""
    random = np.random.default_rng((build.SEED, 0, 0))
    take = simulate(build.PEOPLE[0], rooms.kitchen(), build.SMALL.seconds, random)
    return take, build.record(take, build.SMALL.filmed[0], tmp_path_factory.mktemp("videos"), random, silent)


def test_everything_is_marked_simulated_and_nothing_is_there_to_undo(demo):
    assert len(demo.sessions) == 5 and all(session.simulated for session in demo.sessions)
    assert demo.history.undo() is None


def test_devices_arrive_on_their_own_clocks_and_are_joined(demo, truth):
    joined = {device.name: device.clock for device in demo.sessions[0].devices[1:]}
    assert [clock.method for clock in joined.values()] == ["markers"] * 3 + ["sound"]
    for name, clock in joined.items():
        true_clock = truth[1][name].clock
        assert abs(true_clock.offset_s) > 1
        assert clock.to_session(true_clock.to_device([0, 24])) == pytest.approx([0, 24], abs=0.01)


def test_the_mount_and_the_scene_camera_are_recovered(demo, truth):
    session, take = demo.sessions[0], truth[0]
    error = Rotation.from_quat(body.mount_of(session).rotation) * Rotation.from_matrix(take.mount).inv()
    assert np.degrees(error.magnitude()) < 0.3
    assert camera_of(session, session.video_entries["scene video"]).position == pytest.approx(
        take.room.camera, abs=0.05
    )


def test_gaze_lands_on_the_colour_of_the_object_looked_at(demo):
    session, hits = demo.sessions[0], []
    video, gaze = session.egovideo, session.gaze
    for start, end, label in session.tiers[devices.LOOKED_AT]:
        frame = video.index_at((start + end) / 2)
        if label in ("kettle", "tea tin") and frame is not None:
            x, y = gaze.values[gaze.index_at(video.times[frame])]
            if np.isfinite(x):
                patch = (
                    video.frame(frame)[int(y) - 3 : int(y) + 4, int(x) - 3 : int(x) + 4]
                    .reshape(-1, 3)
                    .astype(int)
                )
                hits.append(np.median(np.ptp(patch, axis=1)) > 45)  # the counter and the wall are nearly grey
    assert len(hits) >= 8 and np.mean(hits) >= 0.85


def test_the_3d_gaze_point_is_at_the_object(demo, truth):
    session = demo.sessions[0]
    points = body.derived_stream(session, body.GAZE_POINT).during(
        session.tiers[devices.LOOKED_AT].intervals("mug")
    )
    assert (
        np.nanmedian(np.linalg.norm(points.values[:, :3] - truth[0].room.by_name["mug"].focus, axis=1)) < 0.08
    )


@pytest.mark.parametrize("room", build.ROOMS)
def test_the_body_keeps_its_bones_and_plants_its_feet(room):
    motion = simulate(build.PEOPLE[1], room(), 40, np.random.default_rng(5)).motion
    positions, _ = kinematics.forward_kinematics(SKELETON, motion.samples())
    assert np.abs(positions - motion.positions).max() < 1e-4
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=2) * 60
    assert speeds.max() < 6
    assert np.percentile(speeds[:, [JOINT["LeftFoot"], JOINT["RightFoot"]]].min(axis=1), 97) < 0.1


def test_copiers_keep_to_the_object_that_they_draw(demo):
    session = demo.session("D01 drawing")
    assert [trial.box for trial in session.trials] == [(0, 0, 576, 768)] * 3
    assert session.streams["pen"]["x"].min() > 576
    fixations = fixations_of(session).during(session.tiers["object drawn"].intervals("fish"))
    names, hits = roi_hits(session, fixations.middles, fixations.xy_px)
    assert hits[:, names.index("fish")].sum() > 5 * hits[:, names.index("pear")].sum()


def test_cancelling_leaves_nothing_and_a_used_folder_is_refused(tmp_path):
    def cancel(share, text):
        if share > 0.15:
            raise Cancelled

    with pytest.raises(Cancelled):
        build_demo(tmp_path / "demo", cancel, small=True)
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(GazekinError, match="not empty"):
        build_demo(tmp_path)
