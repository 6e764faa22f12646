"""3D gaze, the glasses' mount and the checkpoints, on sessions whose answers are known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.analyses import body
from gazekin.core.analyses.calibration import checkpoints, mount, reports
from gazekin.core.analyses.gaze_signal import gaze_pixels
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.analyses.stage.moments import stage_of
from gazekin.core.analyses.stage.solids import Role
from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Lens
from gazekin.core.data.skeleton import Skeleton
from gazekin.core.data.stream import EYE_RAY_CHANNELS, EYE_RAY_UNITS, Stream
from gazekin.core.errors import MissingData
from gazekin.core.importing.inputs import find, read
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.calibration import Mount

TIMES = np.arange(0, 100, 0.02)
LENS = Lens.pinhole(1000, 800, 90)


def gaze(x, y=400.0):
    values = np.column_stack(np.broadcast_arrays(x, y, TIMES)[:2]).astype(float)
    return Stream("gaze", "gaze", TIMES, values, ("x", "y"), ("px", "px"), "camera")


def eyes_on(point):
    row = [[*origin, *np.subtract(point, origin)] for origin in ((0, 0.03, 0), (0, -0.03, 0))]
    return Stream(
        "eye rays",
        "eye_rays",
        TIMES,
        np.tile(np.ravel(row), (len(TIMES), 1)),
        EYE_RAY_CHANNELS,
        EYE_RAY_UNITS,
        "head",
    )


def head_facing_left():
    skeleton = Skeleton(("Hips", "Head"), (-1, 0), ((0, 0, 0), (0, 0, 0.5)))
    row = [0, 0, np.sqrt(0.5), np.sqrt(0.5), 0, 0, 0, 1, 2, 3, 1]
    return Stream(
        "body",
        "skeleton",
        TIMES,
        np.tile(row, (len(TIMES), 1)),
        skeleton.channels,
        skeleton.units,
        "world",
        skeleton,
    )


def run(name, session):
    analysis = next(each for each in reports.ANALYSES if each.name == name)
    return run_analysis(analysis, Selection((session,)), analysis.configure())


def imported(study, *paths):
    return add_recordings(
        study,
        [recording for path in paths for found in find(path) for recording in read(found)],
        paths[0].name,
    )[0]


def test_the_gaze_point_follows_the_head_and_the_mount(add_session):
    session = add_session(streams=(gaze(500), eyes_on((2, 0, 0)), head_facing_left()), lens=LENS)
    assert body.derived_stream(session, body.GAZE_POINT).values[9] == pytest.approx((2, 5.1, 1.58, 2))
    assert body.derived_stream(session, body.HEAD_POSE).values[9] == pytest.approx((2, 3, 1.5, -90, 0, 0))
    down = tuple(Rotation.from_euler("y", 90, degrees=True).as_quat().tolist())
    mount.set_mount(session, Mount(rotation=down, offset=(0, 0, 0)))
    table = run("gaze-3d", session).tables["gaze-3d"]
    assert [table[key][9] for key in ("x_m", "y_m", "z_m", "depth_m")] == pytest.approx([2, 3, -0.5, 2])
    session.study.history.undo()
    assert body.rays_at(session, np.array([1.0, 200])).point[:, 1] == pytest.approx(
        [5.1, np.nan], nan_ok=True
    )


def test_what_is_missing_is_named(add_session):
    session = add_session(streams=(gaze(500),), lens=LENS)
    assert body.derived_names(session) == ()
    with pytest.raises(MissingData, match="a ray for each eye"):
        body.derived_stream(session, body.GAZE_POINT)
    with pytest.raises(MissingData, match="skeleton"):
        mount.fit_mount(session)
    with pytest.raises(MissingData, match="checkpoint"):
        checkpoints.correct_drift(session)
    with pytest.raises(MissingData, match="no gaze from"):
        checkpoints.add_checkpoint(session, 200, 201, (1, 1))


def test_accuracy_and_precision_have_their_closed_forms(add_session):
    offset, jitter = (
        500 * np.tan(np.radians(2)),
        500 * np.tan(np.radians(0.1)) * (-1) ** np.arange(len(TIMES)),
    )
    session = add_session(streams=(gaze(500 + offset, 400 + jitter),), lens=LENS)
    checkpoints.add_checkpoint(session, 9.99, 10.99, (500, 400))
    table = run("checkpoints", session).tables["checkpoints"]
    assert [table[key][0] for key in ("accuracy_deg", "rms_s2s_deg", "sd_deg")] == pytest.approx(
        [2, 0.2, 0.1], rel=2e-3
    )


def test_drift_is_corrected_everywhere_but_in_the_source(add_session):
    session = add_session(streams=(gaze(500 - 0.4 * TIMES), eyes_on((1, 20 / 500, 0))), lens=LENS)
    with session.study.edit("Shift") as edit:
        edit.change(session.gaze_device, clock=ClockMap.linear(7))
    for time in (17, 42, 97):
        checkpoints.add_checkpoint(session, time - 0.25, time + 0.25, (500, 400))
    checkpoints.correct_drift(session)
    assert gaze_pixels(session)[(TIMES > 10) & (TIMES < 90), 0] == pytest.approx(500, abs=0.02)
    assert body.rays_at(session, np.array([57.0])).point[0, 1] == pytest.approx(0, abs=1e-3)
    assert session.recorded(session.stream_entries["gaze"])["x"] == pytest.approx(500 - 0.4 * TIMES)
    first, middle, last = checkpoints.measure(session)
    assert middle.left_out_deg < 0.01 < first.left_out_deg

    checkpoints.remove_checkpoints(session, last.entry.id)
    assert gaze_pixels(session)[-1, 0] == pytest.approx(500 - 0.4 * 65, abs=0.05)
    checkpoints.correct_drift(session, on=False)
    assert gaze_pixels(session)[-1, 0] == pytest.approx(460, abs=0.05)


def test_the_targets_of_one_check_give_one_shift(add_session):
    session = add_session(streams=(gaze(500),), lens=LENS)
    for time, x in ((10, 510), (12, 530)):
        checkpoints.add_checkpoint(session, time, time + 1, (x, 400))
    checkpoints.correct_drift(session)
    assert gaze_pixels(session)[:, 0] == pytest.approx(520)


@pytest.mark.parametrize(
    "name", ["bvh/cmu_12_01_walk", "bvh/bvh_test3", "bvh/test_mocapbank", "xsens/test_mocap"]
)
def test_real_skeletons_stand_on_the_floor_at_human_size(study, data, name):
    session = imported(study, data / "wearable" / f"{name}.bvh")
    stage = stage_of(session)
    early, late = (stage.at(share * session.span[1]).solids for share in (0.1, 0.9))
    heights = early.ends[:, :, 2] - stage.floor
    assert -0.1 < heights.min() < 0.15 and 1.35 < heights[early.roles == Role.HEAD].max() < 2
    assert np.abs(early.ends - late.ends).max() > 0.005


def test_neons_eye_rays_move_without_a_body(study, data):
    session = imported(study, data / "wearable/neon/multi_part")
    rays = np.array([stage_of(session).at(time).rays["eye"] for time in session.gaze.times[:600:50]])
    assert rays.shape == (12, 2, 2, 3) and np.nanstd(rays[:, 0, 1], axis=0).max() > 0.05
    assert np.nanmedian(np.linalg.norm(rays[:, 0, 0] - rays[:, 1, 0], axis=1)) == pytest.approx(
        0.063, abs=0.01
    )


def test_the_wearer_is_found_among_real_head_markers(study, data):
    folder = data / "wearable/vicon_pupil"
    session = imported(study, folder / "003.c3d", folder / "gaze_positions_003.csv.gz")
    with study.edit("Join") as edit:
        edit.change(session.gaze_device, clock=ClockMap.linear(1.18))
    mount.set_mount(session, mount.fit_mount(session))
    assert body.mount_of(session).markers == ("HeadUke1", "HeadUke2", "HeadUke3", "HeadUke4")
    assert np.nanmedian(body.derived_stream(session, body.HEAD_POSE)["z"]) == pytest.approx(1.14, abs=0.02)
