"""`gazekin run events` and `quality` on plain tables, from the file to the file."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def run(gazekin_command, tmp_path):
    def run(analysis, table, *options):
        table.to_csv(tmp_path / "p1.csv", index=False)
        words = ("run", analysis, tmp_path / "p1.csv", "--out", tmp_path / "out", "--overwrite")
        code, _, errors = gazekin_command(*words, *options, "--figures")
        assert code == 0, errors
        return lambda name: pd.read_csv(tmp_path / "out" / f"{name}.csv")

    return run


def still(times):
    x, y = np.random.default_rng(0).normal(0, 0.03, (2, len(times)))
    return pd.DataFrame({"time_s": times, "x_deg": x, "y_deg": y})


@pytest.mark.parametrize("method", ["adaptive", "idt"])
@pytest.mark.parametrize("start", [0.0, 12.5, -0.25, 50_000.0])
def test_every_sample_gets_one_row_with_its_own_time(run, method, start):
    table = still(start + np.r_[0:200, 300:500] / 200)
    table.loc[[0, 50, 399], ["x_deg", "y_deg"]] = np.nan
    samples = run("events", table, "--samples", "--method", method)("samples")
    own = samples.device_time_s if start > 60 else samples.time_s
    assert own.to_numpy() == pytest.approx(table.time_s.to_numpy(), abs=1e-6, rel=0)
    assert np.flatnonzero(samples.label == "lost").tolist() == [0, 50, 399]


def test_disordered_and_repeated_times_give_no_movement(run):
    read = run("events", still(np.r_[0, 10, 5, 10, 15:1000:5] / 1000), "--samples")
    assert len(read("samples")) == 201 and read("samples").time_s.is_monotonic_increasing
    assert read("events").label.tolist() == ["fixation"] and read("events").peak_speed_deg_s[0] < 50


def test_a_blink_with_edge_spikes_is_exported_as_one_blink_and_no_saccade(run):
    table = still(np.arange(400) / 200)
    table.loc[197:232, "y_deg"] -= 9
    table.loc[200:229, ["x_deg", "y_deg"]] = np.nan
    assert run("events", table)("events").label.tolist() == ["fixation", "blink", "fixation"]


def test_a_lag_added_to_real_gaze_is_recovered(run, data):
    table = pd.read_csv(data / "wearable" / "cafe_vr_tables" / "T6MS9_0_3.csv.gz").filter(regex="time|_deg")
    own, gaze = run("quality", table)("quality").gaze_lag_s[0], ["gaze_az_deg", "gaze_el_deg"]
    for added in (-0.3, 0.05, 0.5):
        late = {name: np.interp(table.time_s - added, table.time_s, table[name]) for name in gaze}
        found = run("quality", table.assign(**late))("quality").gaze_lag_s[0]
        assert found - own == pytest.approx(added, abs=0.01)
