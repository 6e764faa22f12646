import csv
import shlex
from dataclasses import dataclass

import numpy as np
import pytest

import gazekin
from gazekin.core.analyses import kept, runner
from gazekin.core.analyses.catalogue import ANALYSES
from gazekin.core.analyses.declaration import Analysis, parameter, parameters_of
from gazekin.core.analyses.plots import Link, Plot, Points
from gazekin.core.analyses.result import Figure, Table
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.clock import ClockMap
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Cancelled
from gazekin.core.sharing.figures import Look, figure_bytes, render
from gazekin.core.sharing.results import as_command, as_python
from gazekin.core.sharing.spreadsheet import write_csv


@pytest.fixture
def sessions(add_session):
    """Three sessions whose gaze jumps every half second: 20 fixations in 10 s."""
    made, times = [], np.arange(0, 10, 0.005)
    for seed, scenario in enumerate(("kitchen", "kitchen", "bedroom")):
        steps = np.column_stack([times // 0.5 % 2 * 8, times // 0.5 % 3 * 4])
        values = steps + np.random.default_rng(seed).normal(0, 0.03, steps.shape)
        gaze = Stream("gaze", "gaze", times, values, ("x", "y"), ("deg", "deg"), "screen")
        blinks = Tier.of("blinks", [2.0], [2.5], "blink")
        made.append(add_session(f"s{seed}", streams=(gaze,), tiers=(blinks,), scenario=scenario))
        made[-1].annotate("task", 1, 4, "pour tea")
        made[-1].annotate("task", 6, 7, "salt, or not")
    return made


@pytest.mark.parametrize(
    ("query", "count", "times"),
    [
        ("pour tea, not blink, kitchen only", 2, [(1, 2), (2.5, 4)]),
        ("TASK: Pour Tea", 3, [(1, 4)]),
        ('"salt, or not"', 3, [(6, 7)]),
        ("task, not pour tea or blinks", 3, [(6, 7)]),
    ],
)
def test_labels_combine_into_a_selection(sessions, query, count, times):
    parts = Selection(tuple(sessions), query).parts()
    assert len(parts) == count and list(parts[0].intervals) == times


def test_a_misspelt_label_is_refused(sessions):
    with pytest.raises(GazekinError, match="poor tea"):
        Selection(tuple(sessions), "not poor tea").parts()


@pytest.mark.parametrize("analysis", ANALYSES, ids=lambda analysis: analysis.name)
def test_every_declaration_is_complete(analysis, gazekin_command):
    defaults = {field.name: field.default for field in parameters_of(analysis.parameters)}
    assert analysis.configure(**defaults) == analysis.parameters()
    assert all(analysis.configure(preset) for preset in analysis.presets)
    assert len(analysis.about) > 60 and "{" not in analysis.methods.format(**defaults)
    assert callable(getattr(gazekin, analysis.name.replace("-", "_")))


@dataclass(frozen=True)
class Scale:
    factor: float = parameter(1.0, "Factor", low=0, high=10)


def counting(calls, stop_at=None):
    def step(part, parameters, progress):
        if part.session.name == stop_at:
            raise Cancelled
        calls.append(part.session.name)
        return len(part.session.tiers["task"]) * parameters.factor

    def combine(steps, parameters, progress):
        yield Table("counts", {"count": [value for _, value in steps]})

    return Analysis("count", "Count", "Tests", "", Scale, step, combine)


@pytest.mark.parametrize("value", ["nan", "11", "many"])
def test_a_parameter_out_of_bounds_is_refused_by_name(value):
    with pytest.raises(GazekinError, match="--factor"):
        counting([]).configure(factor=value)


def test_an_interrupted_run_resumes_but_redoes_what_has_changed(sessions):
    selection, calls = Selection(tuple(sessions)), []
    with pytest.raises(Cancelled):
        runner.run_analysis(counting(calls, stop_at="s2"), selection)
    sessions[1].annotate("task", 8, 9, "more")
    result = runner.run_analysis(counting(calls), selection)
    assert calls == ["s0", "s1", "s1", "s2"]
    assert result.tables["counts"]["count"].tolist() == [2, 3, 2]


def test_a_result_is_stale_only_while_something_that_it_read_differs(study, sessions):
    result = kept.reopen(study, kept.keep(study, gazekin.run("events", sessions[0], during="pour tea")))
    sessions[1].annotate("task", 8, 9, "elsewhere")
    assert kept.stale_because(study, result) == ""
    sessions[0].annotate("task", 8, 9, "pour tea")
    assert kept.stale_because(study, result) == "annotations"
    study.history.undo()
    assert kept.stale_because(study, result) == ""
    with study.edit("Sync") as edit:
        edit.change(sessions[0].devices[0], clock=ClockMap.linear(1))
    assert "synchronisation" in kept.stale_because(study, result)


def test_a_damaged_session_is_named_and_the_rest_finish(study, sessions, gazekin_command, tmp_path):
    (study.path / sessions[1].stream_entries["gaze"].file).write_bytes(b"damaged")
    code, _, error = gazekin_command("run", "events", study.path, "--out", tmp_path / "out", "--figures")
    assert code == 1 and "s1" in error and "Traceback" not in error
    with (tmp_path / "out" / "events.csv").open() as file:
        assert {row["session"] for row in csv.DictReader(file)} == {"s0", "s2"}
    code, _, error = gazekin_command("run", "events", study.path, "--out", tmp_path / "out")
    assert code == 1 and "--overwrite" in error


def test_the_copied_script_and_command_make_the_same_result(
    study, sessions, gazekin_command, tmp_path, monkeypatch
):
    result = gazekin.events(study, scenarios=["kitchen"], during="pour tea", between=(0, 3), method="idt")
    assert list(result.tables["events"].to_pandas().query("label == 'fixation'").session.unique()) == [
        "s0",
        "s1",
    ]
    result.save(tmp_path / "original")
    for name in ("python", "command"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        if name == "python":
            exec(as_python(result, study))
        else:
            assert gazekin_command(*shlex.split(as_command(result, study))[1:])[0] == 0
        assert (tmp_path / name / "events/events.csv").read_bytes() == (
            tmp_path / "original/events.csv"
        ).read_bytes()


def test_processes_and_a_cluster_give_the_same_table(study, sessions, gazekin_command, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")

    def table(name, *flags):
        assert (
            gazekin_command("run", "events", study.path, "--out", tmp_path / name, "--figures", *flags)[0]
            == 0
        )
        return (tmp_path / name / "events.csv").read_bytes()

    here = table("here")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **loopback) as cluster:
        assert table("cluster", "--scheduler", cluster.scheduler_address) == here
    with runner.process_pool() as pool:
        pooled = gazekin.run("events", study, executor=pool)
    assert (
        pooled.tables["events"].to_pandas().equals(gazekin.run("events", study).tables["events"].to_pandas())
    )


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(
        tmp_path / "t.csv", {"=name": ["=1+1", "<b>x</b>", "Größe 眼"], "x": np.array([-1.5, np.nan, 2])}
    )
    assert (tmp_path / "t.csv").read_text("utf-8").splitlines() == [
        "'=name,x",
        "'=1+1,-1.5",
        "<b>x</b>,",
        "Größe 眼,2.0",
    ]


def test_a_figure_keeps_labels_as_text_and_its_points_lead_to_their_moments():
    points = Points(
        [0, 1], [0, 1], label="$x^2$ <b>", colour="red", size=12, links=[Link("a", 1.0), Link("b", 2.0)]
    )
    figure = Figure("f", [Plot([points], "x (s)", "y (°)")], simulated=True)
    svg = figure_bytes(figure, "svg").decode()
    assert "$x^2$ &lt;b&gt;" in svg and "Simulated data" in svg
    rendering = render(figure, 500, 100, Look())
    rows, columns = np.nonzero((rendering.pixels[..., 0] > 200) & (rendering.pixels[..., 1] < 100))
    assert rendering.link_at(columns.max() - 6, rows[columns.argmax()]) == Link("b", 2.0)
    assert rendering.link_at(250, 200) is None
