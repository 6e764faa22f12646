"""The analyses of fixations on pictures, on scanpaths whose answers are planted."""

import cv2
import numpy as np
import pytest

from gazekin.core.analyses.plots import Bars, Link, Scanpath
from gazekin.core.data.roi import Roi
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.sharing.figures import Look, render
from gazekin.core.store.rois import add_roi

LEFT, RIGHT, BETWEEN, CANVAS = (100, 90), (300, 90), (200, 20), (600, 100)


def mark_rings(study):
    (stimulus,) = study.stimuli.values()
    for name, x in (("left", 100), ("right", 300)):
        add_roi(study, stimulus, Roi.still(name, "rectangle", [(x - 70, 80), (x + 70, 220)]))


def finding(result, measure, group):
    table = result.tables["findings"].to_pandas()
    return table[table.measure.str.startswith(measure) & (table.group == group)].iloc[0]


def around_rings(rng):
    """Each ring once, starting as the DBN does."""
    angles = np.radians(235) + np.linspace(0, 2 * np.pi, 12)
    ring = 60 * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.concatenate([ring + np.array([x, 150]) for x in (100, 300)]) + rng.normal(0, 2, (24, 2))


def test_commitment_counts_only_fixations_on_the_original(add_viewer, run, study):
    drawn = Tier.of("phase", [0, 6], [6, 10], ["Left", "right"], coder="a")
    add_viewer("a", [LEFT, LEFT, CANVAS, LEFT, RIGHT, BETWEEN, RIGHT, RIGHT, RIGHT, RIGHT], tiers=[drawn])
    mark_rings(study)
    result = run("commitment")
    np.testing.assert_allclose(result.tables["commitment"]["share"], [0.6, 0.2, 0.2, 0, 1, 0])
    assert finding(result, "Share of fixations in the wrong", "drawing").value == pytest.approx(0.1)
    assert result.tables["commitment"].link(3) == Link("a", 6.25)
    assert "one subject" in result.notes[0].text


def test_what_commitment_lacks_is_named(add_viewer, run, study):
    add_viewer("a", [LEFT, RIGHT])
    with pytest.raises(MissingData, match="Draw one around each object"):
        run("commitment")
    mark_rings(study)
    with pytest.raises(MissingData, match="left, right"):
        run("commitment")


def test_inter_object_saccades_are_tested_on_subjects(add_viewer, run, study):
    for n in range(3):
        add_viewer(f"d{n}", [LEFT] * (4 + n) + [CANVAS, RIGHT])
        add_viewer(f"v{n}", [LEFT, RIGHT] * (2 + n) + [BETWEEN], "free viewing")
    add_viewer("d0 again", [LEFT] * 4 + [RIGHT], subject="d0")
    mark_rings(study)
    result = run("inter-object")
    drawing = finding(result, "Inter-object", "drawing")
    assert (drawing.n, drawing.paper) == (3, "0.08 ± 0.03")
    assert drawing.value == pytest.approx(np.mean([1 / 4, 1 / 5, 1 / 6]))
    assert finding(result, "Inter-object", "drawing vs free viewing").value == pytest.approx(2 / 20)
    bar = result.figures["fig03 inter-object saccades"].plots[-1].marks[0]
    assert isinstance(bar, Bars)
    assert bar.links[0].session == "d1"


def test_distances_are_in_degrees_and_follow_the_selected_label(add_viewer, run):
    first_part = Tier.of("task", [0], [5], "early", coder="a")
    add_viewer("a", [(20 + 40 * n, 100) for n in range(5)] + [(10, 290)], tiers=[first_part])
    table = run("continuity", during="early").tables["continuity"]
    np.testing.assert_allclose(table["distance_deg"], [2, 4, 6, 8])


def test_a_fixation_in_the_small_multiples_leads_to_its_moment(add_viewer, run):
    add_viewer("a", [LEFT, CANVAS, RIGHT])
    (mark,) = [
        m
        for m in run("small-multiples").figures["fig07 scanpaths rings"].plots[0].marks
        if isinstance(m, Scanpath)
    ]
    assert mark.links == [Link("a", 0.25), Link("a", 2.25)]


def test_fixations_on_the_lines_are_closer_to_saliency_than_chance(add_viewer, run):
    rng = np.random.default_rng(0)
    add_viewer("on", around_rings(rng))
    add_viewer("off", rng.uniform((0, 0), (400, 40), (24, 2)), "elsewhere")
    table = run("fixation-maps", baselines=199).tables["map_comparison"]
    assert (table["kl_nats"] < table["random_kl_nats"]).tolist() == [True, False]
    assert table["p"].tolist() == [1 / 200, 1]


def test_imported_maps_are_scored_in_any_size_and_format(add_viewer, run, tmp_path):
    add_viewer("a", [(20, 20), (60, 200)])
    quarter = np.zeros((150, 200), np.uint8)
    quarter[:, :50] = 255
    for folder in ("png", "npy"):
        (tmp_path / folder).mkdir()
    cv2.imwrite(str(tmp_path / "png" / "Rings.png"), quarter)
    np.save(tmp_path / "npy" / "rings.npy", quarter / 255 - 3)
    for folder in ("png", "npy"):
        scores = run("map-scores", maps=tmp_path / folder).tables["map_scores"].to_pandas().set_index("map")
        assert scores.nss["imported"] == pytest.approx(np.sqrt(3), abs=0.01)


@pytest.mark.parametrize(
    ("name", "values", "problem"),
    [
        ("rings", np.full((4, 4), np.nan), "NaN"),
        ("rings", np.ones(5), "shape"),
        ("other", np.eye(4), "rings.png"),
    ],
)
def test_a_map_that_cannot_be_used_is_refused(add_viewer, run, tmp_path, name, values, problem):
    add_viewer("a", [LEFT, RIGHT])
    (tmp_path / "maps").mkdir()
    np.save(tmp_path / "maps" / name, values)
    with pytest.raises(GazekinError, match=problem):
        run("map-scores", maps=tmp_path / "maps")


def test_the_matrix_finds_who_looks_alike(add_viewer, run):
    path = np.array([LEFT, RIGHT, BETWEEN, (50, 250)])
    add_viewer("a", path)
    with pytest.raises(MissingData, match="two scanpaths"):
        run("similarity-matrix")
    add_viewer("b", path + np.array([3, 4]))
    add_viewer("c", path[::-1])
    result = run("similarity-matrix", measure="dtw_px")
    matrix = result.figures["similarity matrix"].plots[0].marks[0].values
    assert matrix[0, 1] == matrix[1, 0] == pytest.approx(4 * 5)
    assert matrix[0, 2] > 200
    assert result.tables["similarity"]["multimatch_position"][0] == pytest.approx(1 - 5 / 500)


def test_the_drawing_study_shows_what_it_can_and_explains_the_rest(add_viewer, run, study):
    rng = np.random.default_rng(1)
    drawn = Tier.of("phase", [0, 12], [12, 24], ["left", "right"], coder="a")
    for n in range(3):
        add_viewer(f"d{n} $x$", around_rings(rng), tiers=[drawn])
        add_viewer(f"v{n}", rng.uniform((0, 0), (400, 300), (24, 2)), "free viewing")
    add_viewer("absent", [CANVAS])
    mark_rings(study)
    result = run("drawing-study", baselines=200)
    assert {int(name[3:5]) for name in result.figures if name.startswith("fig")} == set(range(2, 12)) - {6}
    assert any(note.text.startswith("Fig. 6 cannot be made") for note in result.notes)
    assert "None of its selected fixations" in result.left_out["absent"]
    dbn, saliency, random = (
        finding(result, f"String similarity to {m}", "drawing").value for m in ("DBN", "sal", "ran")
    )
    assert dbn > 1.5 * max(saliency, random)
    assert finding(result, "String similarity to DBN", "free viewing").value < 0.25
    linked = {name[:5] for name, figure in result.figures.items() if render(figure, 500, 70, Look()).links}
    assert linked == {"fig02", "fig03", "fig04", "fig05", "fig07", "fig10", "fig11"}


def test_scores_on_real_fixations_match_the_published_baselines(data, study, run):
    from gazekin.core.importing.inputs import read_into

    read_into(study, [data / "screen" / "osie"])
    means = run("map-scores", pictures=0).tables["map_scores_mean"].to_pandas().set_index("map")
    assert (means.nss["centre"], means.auc_judd["centre"]) == pytest.approx((0.81, 0.731), abs=0.002)
    assert means.nss["other subjects"] == pytest.approx(3.5, abs=0.1)
    assert means.nss["itti-koch"] > 0.83
    assert means.auc_judd["itti-koch"] > 0.725
