"""The analyses on stored sessions: planted ones, then real recordings with both controls."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from gazekin.core.analyses.embodied import ANALYSES
from gazekin.core.analyses.embodied.inputs import chosen, whole_body
from gazekin.core.analyses.embodied.parameters import BodyParameters
from gazekin.core.analyses.result import Attachment, JointWeights
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Part, Selection
from gazekin.core.data.geometry import Lens
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.importing.inputs import read_into
from gazekin.core.methods.regression.channels import joint_set
from gazekin.core.sharing.figures import figure_bytes

NAMES = ("head_roll_deg", "head_pitch_deg", "head_yaw_deg", "lhand_x_m", "rhand_x_m", "left_knee_deg")
QUICK = {"folds": 2, "gap": 2}


def run(name, sessions, selection=None, **values):
    analysis = next(each for each in ANALYSES if each.name == name)
    chosen = Selection(tuple(sessions), include_unusable=True, **(selection or {}))
    with ThreadPoolExecutor(1) as executor:
        return run_analysis(analysis, chosen, analysis.configure(**values), executor=executor)


def open_loop(result, measure="r2"):
    """Sessions × models."""
    scores = result.tables["scores"].to_pandas()
    return scores[(scores.axis == "both") & (scores.horizon_s < 0.04)].pivot_table(
        measure, "session", "model"
    )


def streams(seed=0, seconds=60, delay_s=0.0):
    """Gaze that follows the head one frame later, and the body."""
    rng, times = np.random.default_rng(seed), np.arange(seconds * 30) / 30
    body = lfilter([4], [1, -0.9], rng.standard_normal((len(times), len(NAMES))), axis=0)
    gaze = 0.8 * np.roll(body[:, :2], 1, axis=0) + rng.standard_normal((len(times), 2))
    units = tuple(name.rpartition("_")[2] for name in NAMES)
    return (
        Stream("gaze", "gaze", times + delay_s, gaze, ("x", "y"), ("deg", "deg"), "head"),
        Stream("body", "body", times, body, NAMES, units),
    )


def test_scores_have_the_promised_columns_and_models(add_session):
    scores = run("regression", [add_session(streams=streams())], **QUICK).tables["scores"]
    assert list(scores.columns) == [
        "session",
        "model",
        "horizon_s",
        "axis",
        "aae_deg",
        "rmse_deg",
        "r2",
        "r2_pearson",
    ]
    assert set(scores["model"]) == {"auto", "exo", "autoexo", "mean", "hold", "uniform", "central-bias"}
    assert set(scores["axis"]) == {"azimuth", "elevation", "both"}
    assert scores["horizon_s"].max() == 10
    assert scores["r2"][scores["model"] == "exo"].min() > 0.9


@pytest.mark.parametrize("rate", [29.97, 60, 72])
def test_the_past_cannot_predict_white_noise_that_gaze_and_body_share(add_session, rate):
    """Resampling must not let two frames share a sample."""
    gaze, body = streams()
    noise = 5 * np.random.default_rng(0).standard_normal((round(200 * rate), len(NAMES)))
    times = np.arange(len(noise)) / rate
    pair = replace(gaze, times=times, values=noise[:, :2]), replace(body, times=times, values=noise)
    assert open_loop(run("regression", [add_session(streams=pair)], **QUICK)).max(axis=None) < 0.004


def test_the_extended_model_is_as_good_as_exo_on_linear_gaze_and_sees_no_test_block(add_session):
    gaze, body = streams()
    spoilt = gaze.with_values(gaze.values * np.where(gaze.times < 29, -3, 1)[:, None])
    first, second = (
        run("regression", [add_session(name, streams=(own, body))], models=["exo", "extended"], **QUICK)
        for name, own in (("a", gaze), ("b", spoilt))
    )
    assert open_loop(first).extended.item() > open_loop(first).exo.item() - 0.002 > 0.95
    (before,), (after,) = first.tracks("a", "predicted gaze"), second.tracks("b", "predicted gaze")
    np.testing.assert_allclose(before.values[:890], after.values[:890], atol=1e-3)


def test_the_model_can_be_seen(add_session):
    gaze, body = streams()
    gaze.values[1200:1230] += 25
    tiers = (Tier.of("task", [5, 39], [15, 42], ["pour", "=spill"]), Tier.of("blinks", [20.0], [20.2]))
    result = run("regression", [add_session(streams=(gaze, body), tiers=tiers)], **QUICK)
    (predicted,), (error,) = (result.tracks("session", role) for role in ("predicted gaze", "signal"))
    assert np.nanmedian(np.abs(predicted.values[:1100, :2] - gaze.values[:1100])) < 1.5
    assert (
        np.isnan(error.window(20.0, 20.19).values).all()
        and np.isfinite(predicted.window(20, 20.2).values).all()
    )
    assert result.tables["worst_moments"].link(0).time == pytest.approx(40.5, abs=0.1)
    tasks = result.tables["error_by_task"]
    assert list(tasks["label"]) == ["pour", "=spill"] and tasks["error_deg"][1] > 4 * tasks["error_deg"][0]
    weights = result.of_type(JointWeights)[0].weights
    assert max(weights, key=weights.get) == "head"


def test_only_selected_time_counts(add_session):
    gaze, body = streams()
    gaze.values[600:1200] *= -1
    session = add_session(streams=(gaze, body), tiers=(Tier.of("task", [0, 40], [20, 60], "pour"),))
    assert open_loop(run("regression", [session], {"during": "pour"}, **QUICK)).exo.item() > 0.9


def test_a_gaze_delay_moves_gaze_earlier(add_session):
    session = add_session(streams=streams(delay_s=0.5))
    late, mended = (
        open_loop(run("regression", [session], gaze_delay=ms, **QUICK)).exo.item() for ms in (0, 500)
    )
    assert late < 0.2 < 0.9 < mended


def test_joints_can_be_picked_by_any_spelling(add_session):
    session = add_session(streams=streams())
    assert open_loop(run("regression", [session], joints=["LeftHand", "LeftKnee"], **QUICK)).exo.item() < 0.05
    swept = run("joint-sweep", [session], joints=["Head"], **QUICK).tables["joint_set_scores"].to_pandas()
    assert swept[(swept.joint_set == "picked") & (swept.features == "rotation")].r2.min() > 0.9
    with pytest.raises(MissingData, match=r'no joint "tail".*left knee'):
        run("regression", [session], joints=["tail"], **QUICK)


def test_what_is_missing_is_named(add_session):
    gaze, body = streams()
    cases = {
        "no body stream": (gaze,),
        "no gaze": (body,),
        "gaze is constant": (gaze.with_values(0 * gaze.values + 3), body),
        "gaze is lost": (gaze.with_values(np.nan * gaze.values), body),
        "body is lost": (gaze, body.with_values(np.nan * body.values)),
        "Too little data": (gaze.window(0, 4), body),
        "do not overlap": (replace(gaze, times=gaze.times + 100), body),
        "--gap": (gaze, body),
    }
    for number, (message, own) in enumerate(cases.items()):
        with pytest.raises(MissingData, match=message):
            run("regression", [add_session(f"case {number}", streams=own)])


def test_a_saved_model_predicts_gaze_for_a_body_that_has_none(add_session, tmp_path):
    (saved,) = run("save-body-model", [add_session("taught", streams=streams())]).of_type(Attachment)
    (path := tmp_path / "Größe 眼.npz").write_bytes(saved.content)
    gaze, body = streams(seed=1)
    (predicted,) = run("apply-body-model", [add_session("new", streams=(body,))], model=path).tracks(
        "new", "predicted gaze"
    )
    assert np.corrcoef(predicted.values[1:, 0], gaze.values[1 : len(predicted), 0])[0, 1] > 0.9
    headless = Stream("body", "body", body.times, body.values[:, 3:], NAMES[3:], body.units[3:])
    with pytest.raises(MissingData, match="lacks: head"):
        run("apply-body-model", [add_session("headless", streams=(headless,))], model=path)
    path.write_bytes(saved.content[:500])
    with pytest.raises(GazekinError, match=r"Größe 眼.*not a body model"):
        run("apply-body-model", [add_session("other", streams=(body,))], model=path)


def test_a_subject_left_out_is_not_learned_from(add_session):
    sessions = [
        add_session(name, streams=streams(seed), subject="A") for seed, name in enumerate(("a1", "a2"))
    ]
    with pytest.raises(MissingData, match="two subjects"):
        run("leave-one-subject-out", sessions)
    gaze, body = streams(2)
    sessions.append(add_session("b", streams=(gaze.with_values(-gaze.values), body), subject="B"))
    scores = run("leave-one-subject-out", sessions).tables["subject_scores"].to_pandas()
    assert scores[scores.model == "extended"].r2.max() < -1


def test_the_one_action_runs_everything_and_every_figure_draws(add_session, tmp_path):
    """Gaze rests between jumps of the head, and the video shows a patch where it never looks."""
    with VideoWriter(tmp_path / "ego.mp4", (160, 120), 2) as writer:
        for _ in range(120):
            writer.write(np.pad(np.full((12, 12, 3), 255, np.uint8), ((8, 100), (8, 140), (0, 0))))
    sessions = []
    for seed in (0, 1):
        gaze, body = streams(seed)
        body.values[:, :3] = np.repeat(body.values[::15, :3] * (1, 1, 0.01), 15, axis=0)
        gaze.values[:] = 0.8 * np.roll(body.values[:, :2], 1, axis=0) + 0.02 * gaze.values
        video = (VideoSource("egovideo", "ego", (tmp_path / "ego.mp4",)),)
        fields = {"videos": video, "lens": Lens.pinhole(160, 120, 90), "subject": f"S{seed}"}
        sessions.append(add_session(f"s{seed}", streams=(gaze, body), **fields))
    result = run("embodied-saliency", sessions, **QUICK)
    beside = dict(zip(*(result.tables["paper_and_ours"][key] for key in ("finding", "ours")), strict=True))
    assert beside["Joint sets with the head beat those without"].startswith("yes")
    assert len(result.tables["extension_gains"]) == 6 and len(result.tracks("s0", "tier")) == 1
    nss = result.tables["fixation_scores"].to_pandas().groupby("map").nss.mean()
    assert nss["embodied"] > nss["gaze-bias"] > 1 > nss["image"]
    assert {"error_by_horizon", "folds", "joint_sets", "lag_sweep", "subjects_left_out"} <= set(
        result.figures
    )
    assert all(figure_bytes(figure, "png", dpi=20) for figure in result.figures.values())


@pytest.mark.parametrize(
    ("file", "sizes"),
    [
        ("xsens/test_mocap.mvnx", {"head": 2, "arms": 8, "legs": 8, "all": 23}),
        ("xsens/test_mocap.bvh", {"head": 2, "arms": 8, "legs": 8, "all": 23}),
        ("bvh/cmu_12_01_walk.bvh", {"head": 3, "arms": 8, "legs": 10, "hands": 6}),
    ],
)
def test_joint_sets_in_real_skeletons(data, study, file, sizes):
    read_into(study, [data / "wearable" / file])
    frames = whole_body(Part(study.sessions[0]), BodyParameters(), with_gaze=False)
    assert {name: len(joint_set(frames.channels, name)) // 3 for name in sizes} == sizes
    assert any(channel.derived for channel in chosen(frames, BodyParameters(), derived=True).channels)


@pytest.fixture
def cafe(data, study):
    """One session of each person, and the one whose eye tracker was dead."""
    read_into(study, sorted((data / "wearable/cafe_vr_tables").glob("*_0_3.csv.gz")))
    return study.sessions


def test_exo_beats_the_mean_in_the_cafe_by_default_and_the_extended_model_beats_exo(cafe):
    result = run("regression", cafe, models=["exo"])
    assert list(result.left_out) == ["RAE2N_0_3"]
    assert open_loop(result).exo.mean() > 0.1 > 0 > open_loop(result)["mean"].mean()
    assert (open_loop(result, "aae_deg").eval("exo < mean")).all()
    r2 = open_loop(run("regression", cafe, models=["exo", "extended"], folds=3, gaze_delay=167)).mean()
    assert r2["extended"] > r2["exo"] + 0.08


def test_the_papers_fit_finds_no_almost_dependent_inputs_of_our_own_making(cafe):
    r2 = open_loop(run("regression", cafe, models=["exo"], fit="moore-penrose", folds=5, horizon=0))
    assert r2.exo.median() > 0


def test_gaze_with_another_sessions_body_is_null(cafe, add_session):
    alive = [session for session in cafe if "RAE2N" not in session.name]
    swapped = [
        add_session(f"swapped {index}", streams=(session.gaze, alive[index - 1].streams["body"]))
        for index, session in enumerate(alive)
    ]
    r2 = open_loop(run("regression", swapped, models=["exo", "extended"], folds=3)).mean()
    assert max(r2["exo"], r2["extended"]) < min(0, r2["mean"] + 0.03)


def test_no_model_is_clearly_worse_than_the_mean_in_conversation(data, study):
    read_into(study, sorted((data / "wearable/conversation").iterdir()), "conversation")
    r2 = open_loop(run("regression", study.sessions, models=["exo", "autoexo", "extended"], folds=5)).mean()
    assert min(r2["exo"], r2["autoexo"], r2["extended"]) > r2["mean"] - 0.03
