"""A study's coding scheme: its tiers, and their labels with colours and keys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.formats.annotations.sheet import Code
from gazekin.core.store.entries import Annotation, Entry, TierEntry
from gazekin.core.store.study import Study
from gazekin.core.store.tiers import stored_tier
from gazekin.core.vision.entries import with_label_renamed, with_tier_renamed

COLOURS = (
    *("#4e9bd6", "#f0963a", "#4cb58a", "#d9719f", "#d8bf3c", "#9a83d9"),
    *("#e0685c", "#57bfcc", "#94b84b", "#b98c6a", "#7f93b8", "#c78ad1"),
)
KEYS = "1234567890qwertyuiopasdfghjklzxcvbnm"
"""The keys that a label can have, in the order in which they are given out."""
_MOST_LABELS_ADOPTED = 100


@dataclass(frozen=True, kw_only=True)
class SchemeTier(Entry):
    """Rules for the tiers of this name, in all sessions and by all coders."""

    KIND = "scheme tier"
    name: str
    exclusive: bool = True
    """One state at a time: starting one ends the last."""
    within: str = ""
    """The name of the tier whose intervals hold this one's, as tasks hold sub-tasks."""


@dataclass(frozen=True, kw_only=True)
class Label(Entry):
    """A label of its parent, a `SchemeTier`."""

    KIND = "scheme label"
    name: str
    colour: str
    key: str = ""
    point: bool = False


@dataclass(frozen=True)
class Scheme:
    tiers: tuple[SchemeTier, ...]
    labels: tuple[Label, ...]

    def tier(self, name: str) -> SchemeTier | None:
        return next((tier for tier in self.tiers if tier.name == name), None)

    def tier_of(self, label: Label) -> SchemeTier:
        return next(tier for tier in self.tiers if tier.id == label.parent)

    def labels_of(self, tier: str) -> list[Label]:
        rules = self.tier(tier)
        return [label for label in self.labels if rules and label.parent == rules.id]

    def label(self, tier: str, name: str) -> Label | None:
        return self._by_name.get((tier, name))

    def with_key(self, key: str) -> Label | None:
        return next((label for label in self.labels if key and label.key == key.lower()), None)

    def colour(self, tier: str, name: str) -> str:
        """Grey for a label outside the scheme."""
        label = self.label(tier, name)
        return label.colour if label else "#9aa3ad"

    def inner_tiers(self, name: str) -> list[str]:
        """The tiers inside this one, at any depth."""
        children = [tier.name for tier in self.tiers if tier.within == name]
        return [inner for child in children for inner in (child, *self.inner_tiers(child))]

    @property
    def codes(self) -> tuple[Code, ...]:
        return tuple(Code(self.tier_of(x).name, x.name, x.key, x.colour, x.point) for x in self.labels)

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Label]:
        return {(self.tier_of(label).name, label.name): label for label in self.labels}


def scheme_of(study: Study) -> Scheme:
    return study.cached(
        "scheme", lambda: Scheme(tuple(study.entries(SchemeTier)), tuple(study.entries(Label)))
    )


def add_tier(study: Study, name: str, *, exclusive: bool = True, within: str = "") -> SchemeTier:
    """The scheme's tier of that name, which is made if there is none."""
    with study.edit(f"Add the tier {name}") as edit:
        tier = scheme_of(study).tier(name)
        if tier is None:
            tier = SchemeTier(name=_named(name, "tier"), exclusive=exclusive, within=within)
            _check_nesting(scheme_of(study), tier)
            edit.put(tier)
    return tier


def change_tier(study: Study, tier: SchemeTier, **fields: Any) -> None:
    """Set `exclusive` or `within`."""
    with study.edit(f"Change the tier {tier.name}") as edit:
        _check_nesting(scheme_of(study), replace(tier, **fields))
        edit.change(tier, **fields)


def rename_tier(study: Study, old: str, new: str) -> None:
    """In the scheme, and in every session."""
    with study.edit(f"Rename the tier {old} to {new}") as edit:
        scheme, coded = scheme_of(study), coded_tiers(study)
        if new != old and (scheme.tier(_named(new, "tier")) or any(entry.name == new for entry in coded)):
            raise GazekinError(f'There is a tier named "{new}" already.')
        edit.put(*(replace(entry, name=new) for entry in coded if entry.name == old))
        edit.put(*(replace(tier, name=new) for tier in scheme.tiers if tier.name == old))
        edit.put(*(replace(tier, within=new) for tier in scheme.tiers if tier.within == old))
        edit.put(*with_tier_renamed(study, old, new))


def remove_tier(study: Study, tier: SchemeTier) -> None:
    """From the scheme only: what was coded on it stays."""
    with study.edit(f"Remove the tier {tier.name} from the scheme") as edit:
        edit.put(*(replace(t, within=tier.within) for t in scheme_of(study).tiers if t.within == tier.name))
        edit.remove(tier.id)


def add_label(
    study: Study, tier: str, name: str, key: str | None = None, colour: str = "", point: bool = False
) -> Label:
    """The tier's label of that name.

    A new one gets the next colour and, unless `key` is given, a free key.
    """
    with study.edit(f"Add the label {name}") as edit:
        rules, scheme = add_tier(study, tier), scheme_of(study)
        label = scheme.label(tier, name)
        if label is None:
            free = next((key for key in KEYS if not scheme.with_key(key)), "")
            label = Label(
                parent=rules.id,
                name=_named(name, "label"),
                colour=colour or COLOURS[len(scheme.labels) % len(COLOURS)],
                key=free if key is None else key.lower(),
                point=point,
            )
            _check_label(scheme, label)
            edit.put(label)
    return label


def change_label(study: Study, label: Label, **fields: Any) -> None:
    """Set `key`, `colour` or `point`."""
    fields |= {"key": fields["key"].strip().lower()} if "key" in fields else {}
    with study.edit(f"Change the label {label.name}") as edit:
        _check_label(scheme_of(study), replace(label, **fields))
        edit.change(label, **fields)


def rename_label(study: Study, tier: str, old: str, new: str) -> int:
    """Rename a label in every session, which merges it into `new` if that exists.

    Returns the count changed.
    """
    if _named(new, "label") == old:
        return 0
    label, merging = scheme_of(study).label(tier, old), scheme_of(study).label(tier, new)
    with study.edit(
        f"Merge the label {old} into {new}" if merging else f"Rename the label {old} to {new}"
    ) as edit:
        if label and merging:
            edit.remove(label.id)
        elif label:
            edit.change(label, name=new)
        renamed = [
            replace(annotation, label=new)
            for entry in coded_tiers(study)
            if entry.name == tier
            for annotation in study.read(Annotation, parent=entry.id)
            if annotation.label == old
        ]
        edit.put(*renamed, *with_label_renamed(study, tier, old, new))
    return len(renamed)


def remove_label(study: Study, label: Label) -> None:
    """From the scheme only: annotations with it stay."""
    with study.edit(f"Remove the label {label.name} from the scheme") as edit:
        edit.remove(label.id)


def adopt(study: Study, codes: Iterable[Code], parents: Mapping[str, str], overlapping: set[str]) -> None:
    """Add what another tool's scheme has and ours lacks. Keys that are taken here are left off."""
    with study.edit("Add to the coding scheme"):
        had = {tier.name for tier in scheme_of(study).tiers}
        codes = [code for code in codes if code.tier.strip() and code.label.strip()]
        for name in dict.fromkeys([*parents.values(), *parents, *(code.tier for code in codes)]):
            add_tier(study, name, exclusive=name not in overlapping)
        for name, within in parents.items():
            if name not in had and within not in (name, *scheme_of(study).inner_tiers(name)):
                change_tier(study, add_tier(study, name), within=within)
        for code in codes:
            usable = (
                len(code.key) == 1 and code.key.lower() in KEYS and not scheme_of(study).with_key(code.key)
            )
            colour = code.colour if _is_colour(code.colour) else ""
            add_label(study, code.tier, code.label, code.key if usable else "", colour, code.point)


def adopt_labels_in_use(study: Study) -> None:
    """Put into the scheme the tiers and labels that were typed or imported. Tiers of free text are left out."""
    used: dict[str, dict[str, bool]] = {}
    overlapping = set()
    for entry in coded_tiers(study):
        tier, points = stored_tier(study, entry), used.setdefault(entry.name, {})
        for start, end, label in tier:
            points[label] = points.get(label, True) and start == end
        overlapping |= {entry.name} if overlaps(tier) else set()
    listed = {tier: labels for tier, labels in used.items() if len(labels) <= _MOST_LABELS_ADOPTED}
    scheme = scheme_of(study)
    free = (key for key in KEYS if not scheme.with_key(key))
    codes = [
        Code(tier, label, next(free, ""), point=point)
        for tier, labels in listed.items()
        for label, point in sorted(labels.items())
        if label and not scheme.label(tier, label)
    ]
    adopt(study, codes, {}, overlapping)


def overlaps(tier: Tier) -> bool:
    """Whether any two states run at once."""
    states = tier.rows(tier.starts < tier.ends)
    return bool((states.starts[1:] < states.ends[:-1] - 1e-6).any())


def coded_tiers(study: Study) -> list[TierEntry]:
    """The tiers of all sessions that people coded, and not devices."""
    return [entry for entry in study.entries(TierEntry) if not entry.recorded]


def _named(name: str, what: str) -> str:
    if not name.strip():
        raise GazekinError(f"A {what} needs a name.")
    return name


def _is_colour(text: str) -> bool:
    return re.fullmatch("#[0-9a-fA-F]{6}", text) is not None


def _check_nesting(scheme: Scheme, tier: SchemeTier) -> None:
    if tier.within and scheme.tier(tier.within) is None:
        raise GazekinError(f'The scheme has no tier "{tier.within}".')
    if tier.within in (tier.name, *scheme.inner_tiers(tier.name)):
        raise GazekinError(f'"{tier.name}" cannot lie inside itself.')


def _check_label(scheme: Scheme, label: Label) -> None:
    if label.key and label.key not in set(KEYS):
        raise GazekinError(f'"{label.key}" cannot be a key. Use one digit, or one letter from A to Z.')
    if (other := scheme.with_key(label.key)) and other.id != label.id:
        raise GazekinError(f'The key {label.key.upper()} belongs to "{other.name}" already.')
    if not _is_colour(label.colour):
        raise GazekinError(f'"{label.colour}" is no colour. Write it as #rrggbb.')
