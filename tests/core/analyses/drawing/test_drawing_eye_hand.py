import numpy as np
import pytest

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Showing
from gazekin.core.data.stream import Stream
from gazekin.core.errors import MissingData
from gazekin.core.importing.inputs import read_into

TIMES = np.arange(0, 20, 1 / 120)
SCREEN = Screen(800, 300, 800, 300, 20 / np.radians(1))


def stream(kind, values, unit="px", frame="screen"):
    return Stream(kind, kind, TIMES, values, ("x", "y"), (unit, unit), frame)


def visits(places, lead, rng):
    """The eye jumps to a place every 0.5 s. The hand is halfway there `lead` later, and rests for 0.3 s."""
    eye = places[(TIMES // 0.5).astype(int)] + rng.normal(0, 0.3, (len(TIMES), 2))
    moments = (np.arange(len(places))[:, None] * 0.5 + lead + (0.1, 0.4)).ravel()
    return eye, np.column_stack([np.interp(TIMES, moments, np.repeat(axis, 2)) for axis in places.T])


@pytest.mark.parametrize("tablet", [False, True])
def test_finds_the_planted_lead_and_the_stops(add_session, run, tablet):
    rng = np.random.default_rng(0)
    eye, hand = visits(rng.uniform((0, 0), (800, 300), (40, 2)), 0.2, rng)
    pen = stream("pen", hand * 12 + 900, "", "tablet") if tablet else stream("pen", hand)
    add_session(streams=(stream("gaze", eye), pen), screen=SCREEN)
    result = run("eye-hand")
    assert result.tables["eye_hand"]["lead_s"][0] == pytest.approx(0.2, abs=0.02)
    assert len(result.tables["keypoints"]) == pytest.approx(40, abs=2)
    assert len(result.figures["fig06 sequence session"].plots) == 8


def test_when_copying_the_lead_is_measured_on_the_canvas(add_session, run, rings):
    rng = np.random.default_rng(1)
    eye, hand = visits(rng.uniform((420, 0), (800, 300), (40, 2)), 0.15, rng)
    eye[TIMES % 4 < 2] -= (400, 0)
    trial = Showing(0, 20, "rings", rings, (0, 0, 400, 300))
    add_session(streams=(stream("gaze", eye), stream("pen", hand)), screen=SCREEN, trials=(trial,))
    table = run("eye-hand").tables["eye_hand"]
    assert table["switches"][0] == 9
    assert table["lead_s"][0] == pytest.approx(0.15, abs=0.02)


def test_a_session_without_a_pen_is_explained(add_session, run):
    add_session(streams=(stream("gaze", np.ones((len(TIMES), 2))),), screen=SCREEN)
    for name in ("eye-hand", "dbn-fit"):
        with pytest.raises(MissingData, match="no pen trace"):
            run(name)


def test_the_fit_learns_that_the_hand_goes_where_the_eye_went(add_session, run, rings):
    rng = np.random.default_rng(2)
    for name in "abcdef":
        eye, hand = visits(rng.uniform((0, 0), (400, 300), (40, 2)), 0.2, rng)
        trial = Showing(0, 20, "rings", rings, (0, 0, 400, 300))
        add_session(name, streams=(stream("gaze", eye), stream("pen", hand)), screen=SCREEN, trials=(trial,))
    result = run("dbn-fit", use_pictures=False)
    assert (result.tables["dbn_fit"]["gain_nats"] > 0).all()
    assert result.arrays["hand table"][0].mean(axis=1).argmax(axis=1).tolist() == list(range(8))
    assert run("dbn-fit").arrays["eye table"].shape == (9, 8, 8, 8)


def test_real_trail_making(data, study, run):
    read_into(study, sorted((data / "screen/eye_hand/trail_making").glob("*[0-9].csv.gz")))
    assert np.median(run("eye-hand").tables["eye_hand"]["lead_s"]) == pytest.approx(0.2, abs=0.02)
    assert run("dbn-fit").tables["dbn_fit_total"]["gain_nats"][0] > 0.05
