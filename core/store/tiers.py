"""A tier's annotations as columns, patched rather than read again after a small edit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import MAX_TIER_ROWS, Annotation, TierEntry, new_id
from gazekin.core.store.log import Log, Step
from gazekin.core.store.memo import note_reads


def stored_tier(log: Log, entry: TierEntry) -> Tier:
    """The tier in its device's time."""
    key = ("stored tier", entry)

    def compute() -> Tier:
        note_reads([(Annotation.KIND, None, entry.id)])
        earlier = log.memo.outdated(key)
        steps = log.steps_since(earlier[0]) if earlier else None
        if earlier is None or steps is None:
            return _columns(entry, log.read(Annotation, parent=entry.id))
        return _patched(earlier[1], entry, steps)

    return log.cached(key, compute)


def annotations_of(tier: Tier, entry: TierEntry) -> Iterator[Annotation]:
    """New entries for the rows of a tier that is in its device's time."""
    if len(tier) > MAX_TIER_ROWS:
        raise GazekinError(f'The tier "{tier.name}" has over {MAX_TIER_ROWS:,} rows. Split the recording.')
    # One random prefix keeps a large tier's ids together in the index, and is much quicker to make.
    prefix = new_id()[:24]
    places = np.where(np.isfinite(tier.xy), tier.xy, None).tolist()  # type: ignore[call-overload]
    for row, ((start, end, label), comment, (x, y)) in enumerate(
        zip(tier, tier.comments, places, strict=True)
    ):
        yield Annotation(
            id=f"{prefix}{row:08x}",
            session=entry.session,
            parent=entry.id,
            start=start,
            end=end,
            label=str(label),
            comment=str(comment),
            x=x,
            y=y,
        )


def _columns(entry: TierEntry, rows: Sequence[Annotation]) -> Tier:
    return Tier.of(
        entry.name,
        [row.start for row in rows],
        [row.end for row in rows],
        [row.label for row in rows],
        comments=[row.comment for row in rows],
        xy=np.array([(row.x, row.y) for row in rows], float),
        ids=[row.id for row in rows],
        coder=entry.coder,
    )


def _patched(tier: Tier, entry: TierEntry, steps: list[Step]) -> Tier:
    """Safe to repeat: a row that the tier has already is taken out before it is put in."""
    dropped: list[int] = []
    latest: dict[str, Annotation] = {}
    for step in steps:
        for row, is_new in zip(step, (False, True), strict=True):
            if row is None or row.kind != Annotation.KIND or row.parent != entry.id:
                continue
            annotation = msgspec.json.decode(row.body, type=Annotation)
            alike = slice(
                *(np.searchsorted(tier.starts, annotation.start, side) for side in ("left", "right"))
            )
            dropped += (alike.start + np.flatnonzero(tier.ids[alike] == row.id)).tolist()
            latest.pop(row.id, None)
            if is_new:
                latest[row.id] = annotation
    return tier.patched(dropped, _columns(entry, list(latest.values()))) if dropped or latest else tier
