import csv

import numpy as np
import pytest

import gazekin
from gazekin.core.analyses.coding.looks import tier_named
from gazekin.core.coding.exchange import export_annotations, import_annotations
from gazekin.core.coding.scheme import rename_label, rename_tier
from gazekin.core.data.clock import ClockMap
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.progress import Cancelled
from gazekin.core.vision import embeddings
from gazekin.core.vision.kept import proposed_tiers
from gazekin.core.vision.proposals import gallery_of

NAMES = ["red", "=1+1", "Größe 眼"]
TIER = "gaze target"


@pytest.fixture
def gallery(stand_in, stripes):
    """With the first three fixations coded."""
    made = gallery_of(stripes)
    for row, name in enumerate(NAMES):
        stripes[0].annotate(TIER, row, row + 0.5, name)
    return made


def test_three_labels_propose_the_rest_of_the_study_and_change_nothing(gallery, study, stripes):
    revision, review = study.revision, gallery.review()
    assert review.proposed.tolist() == ["", "", "", *NAMES * 5]
    assert (np.diff(review.confidences[review.least_certain]) >= 0).all()
    assert sorted(np.concatenate(review.groups)) == list(range(3, 18))
    assert all(len(set(review.proposed[group])) == 1 for group in review.groups)
    assert study.revision == revision and TIER not in stripes[1].tiers
    assert {gallery.session_at(row).name for row in gallery.like(0, 6)[0]} == {"first", "second"}
    assert sorted(gallery.like(0, 6)[0]) == [0, 3, 6, 9, 12, 15]


def test_accepting_across_sessions_is_one_step_and_counts_towards_the_accuracy(gallery, study, stripes):
    gallery.review().accept([3, 9, 10])
    assert list(stripes[1].tiers[TIER]) == [(0, 0.5, "red"), (1, 1.5, "=1+1")]
    gallery.review().label([11], "red")
    review = gallery.review()
    assert (review.right, review.checked) == (3, 4)
    review.label([9], "=1+1")  # a change of mind makes the proposal wrong after all
    assert (gallery.review().right, gallery.review().checked) == (2, 4)
    for _ in range(3):
        study.history.undo()
    review = gallery.review()
    assert (review.checked, len(review.uncoded)) == (0, 15)


def test_proposals_and_their_accuracy_follow_a_renaming(gallery, study, stripes):
    gallery.review().keep()
    gallery.review().accept([3])
    rename_label(study, TIER, "red", "crimson")
    rename_tier(study, TIER, "object")
    review, [kept] = gallery.review("object"), proposed_tiers(stripes[1])
    assert (review.right, review.checked, kept.name, kept.labels[0]) == (1, 1, "object (proposed)", "crimson")


def test_each_coder_has_their_own_labels(gallery, study):
    gallery.review().accept([3])
    study.coder = "another"
    review = gallery.review()
    assert not review.has_proposals and review.checked == 0
    with pytest.raises(GazekinError, match="two different labels"):
        review.keep()


def test_analyses_see_kept_proposals_only_when_asked_to(gallery, stripes):
    assert gallery.review().keep() == 15
    assert len(tier_named(stripes[0], TIER)) == 3
    assert tier_named(stripes[0], f"{TIER} (with proposals)").labels.tolist() == NAMES * 3
    with pytest.raises(MissingData):
        gazekin.run("rois", stripes[1], coded=TIER)
    assert gazekin.run("rois", stripes[1], coded=f"{TIER} (with proposals)").tables


def test_exports_mark_proposals_until_they_are_accepted(gallery, stripes, tmp_path):
    gallery.review().keep()
    gallery.review().accept([3])
    [file] = export_annotations(stripes[:1], tmp_path / "out").files
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert [(row["tier"], row["coder"]) for row in rows] == [(TIER, "tester")] * 4 + [
        (f"{TIER} (proposed)", "model")
    ] * 5
    assert all("proposed by the model" in row["comment"] for row in rows[4:])


@pytest.mark.parametrize("format", ["csv", "elan", "boris", "textgrid"])
def test_a_round_trip_does_not_accept_proposals(gallery, study, stripes, tmp_path, format):
    gallery.review().keep()
    [file] = export_annotations(stripes[:1], tmp_path / "out", format).files
    outcome = import_annotations(study, file, stripes[0])
    assert outcome.count == 0 and any("proposals were left out" in text for text in outcome.warnings)


def test_a_later_sync_moves_proposals_and_embeds_nothing_again(gallery, study, stripes, stand_in):
    gallery.review().keep()
    with study.edit("Sync") as edit:
        edit.change(stripes[1].main_device, clock=ClockMap.linear(10.0))
    assert proposed_tiers(stripes[1])[0].starts.tolist() == list(range(10, 19))
    assert np.array_equal(gallery_of(stripes, wait=False).vectors, gallery.vectors)
    assert stand_in.embedded == 18


def test_cancelled_work_is_kept_and_a_damaged_cache_is_made_again(stand_in, stripes, study, monkeypatch):
    monkeypatch.setattr(embeddings, "_BATCH", 4)

    def stop_midway(share, text):
        if stand_in.embedded == 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        embeddings.embedded(stripes[0], progress=stop_midway)
    with pytest.raises(embeddings.NotEmbedded):
        embeddings.embedded(stripes[0], wait=False)
    assert len(embeddings.embedded(stripes[0]).vectors) == stand_in.embedded == 9
    next(study.cache_folder("embeddings").iterdir()).write_bytes(b"\x85cut")
    assert len(embeddings.embedded(stripes[0]).vectors) == 9


def test_fixations_off_the_picture_and_sessions_without_theirs_are_left_out(
    stand_in, stripes, viewing, study
):
    beside = viewing("beside", np.full((50, 50, 3), 9, np.uint8), [(25, 25), (900, 900)])
    lost = viewing("lost", np.full((50, 50, 3), 200, np.uint8), [(25, 25)])
    (study.path / study.stimuli[lost.trials[0].stimulus].file).unlink()
    gallery = gallery_of([*stripes, beside, lost])
    assert len(gallery) == 19 and list(gallery.left_out) == ["lost"]


def test_the_command_keeps_proposals_and_the_analysis_scores_them(gallery, study, stripes, gazekin_command):
    code, said, _ = gazekin_command("vision", "propose", study.path)
    assert code == 0 and "Kept 15 proposals" in said
    gallery.review().accept(range(3, 18))
    assert proposed_tiers(stripes[1]) == []
    scores = gazekin.run("score-proposals", study, examples=2, draws=3).tables["proposal_scores"]
    assert scores["proposals"].tolist() == [15, 12] and scores["right_share"].tolist() == [1, 1]
