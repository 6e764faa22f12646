"""BIDS eye tracking and motion. The eyes and tracking systems of one run make one recording."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from gazekin.core.data.recording import Showing
from gazekin.core.formats.base import Candidate, in_natural_order
from gazekin.core.formats.containers import bids_eyes, bids_motion
from gazekin.core.formats.containers.bids_files import acquired_ns, entities, inherited, sidecar
from gazekin.core.formats.draft import Draft, declare
from gazekin.core.formats.pictures import PICTURE_SUFFIXES
from gazekin.core.formats.text import read_table

_DATA = re.compile(r"sub-.+_(physio|motion)\.tsv(\.gz)?")


def recognises(candidate: Candidate) -> bool:
    return bool(_data_files(candidate.path)) if candidate.is_folder else _is_data(candidate.path)


def _is_data(path: Path) -> bool:
    named = _DATA.fullmatch(path.name)
    if named is None or named[1] == "motion":
        return named is not None
    about = sidecar(path, "physio", [])
    by_name = not about and entities(path).get("recording", "").startswith("eye")
    return by_name or about.get("PhysioType") == "eyetrack"


def _data_files(folder: Path) -> list[Path]:
    return in_natural_order([path for path in folder.glob("sub-*.tsv*") if _is_data(path)])


def _run(path: Path) -> frozenset[tuple[str, str]]:
    return frozenset(item for item in entities(path).items() if item[0] not in ("recording", "tracksys"))


def first_files(path: Path) -> list[Path]:
    """One file for each run in a folder."""
    if not path.is_dir():
        return [path]
    return in_natural_order(list({_run(each): each for each in _data_files(path)[::-1]}.values()))


def fill(draft: Draft) -> None:
    files = [path for path in _data_files(draft.source.parent) if _run(path) == _run(draft.source)]
    named = entities(draft.source)
    draft.zero, draft.subject, draft.scenario = 0.0, named["sub"], named.get("task", "")
    moments = {path: moment for path in files if (moment := acquired_ns(path)) is not None}
    draft.epoch_ns = min(moments.values(), default=None)
    starts = {path: (moment - min(moments.values())) / 1e9 for path, moment in moments.items()}
    eyes, systems = ([path for path in files if f"_{kind}." in path.name] for kind in ("physio", "motion"))
    sidecars = [
        *(sidecar(path, "physio", []) for path in eyes),
        *(sidecar(path, "motion", []) for path in systems),
    ]
    draft.simulated = any(about.get("Simulated") is True for about in sidecars)
    if eyes:
        bids_eyes.add_eyes(draft, eyes)
    for path in systems:
        bids_motion.add_motion(draft, path, starts.get(path, 0.0), named_apart=len(systems) > 1)
    if len(systems) > 1 and not set(systems) <= set(starts):
        draft.warnings.append("No scans.tsv says when each tracking system started, so all start together.")
    with draft.optional("task events"):
        tables = {table: path for path in files[::-1] for table in inherited(path, "events.tsv")[-1:]}
        for table, path in tables.items():
            _events(draft, table, starts.get(path, 0.0) if "tracksys" in entities(table) else 0.0)


def _events(draft: Draft, path: Path, start: float) -> None:
    table = read_table(path, ("onset",))
    draft.warnings += table.warnings
    onsets = table.numbers("onset") + start
    ends = onsets + (np.nan_to_num(table.numbers("duration")) if "duration" in table else 0)
    column = table.find("trial_type", "value", "stim_file")
    labels = table.texts(column) if column else np.full(len(table), "event")
    draft.add_tier(" ".join(["events", entities(path).get("tracksys", "")]).strip(), onsets, ends, labels)
    for row, name in enumerate(table.texts("stim_file") if "stim_file" in table else ()):
        if name not in ("", "n/a") and ends[row] > onsets[row]:
            places = (folder / "stimuli" / name for folder in path.resolve().parents[:4])
            picture = next(
                (each for each in places if each.suffix.lower() in PICTURE_SUFFIXES and each.is_file()), None
            )
            shown = Showing(float(onsets[row]), float(ends[row]), Path(name).stem, picture)
            draft.trials.append(shown)


FORMAT = declare("BIDS", recognises, fill, first_files)
