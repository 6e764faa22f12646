"""ELAN's annotation documents (.eaf), whose times are whole milliseconds."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.annotations.sheet import (
    Code,
    Media,
    Sheet,
    SheetFormat,
    lanes,
    milliseconds,
    rejoined,
    tier_of,
)
from gazekin.core.formats.base import Candidate, bare_name, open_bytes

COMMENT_TYPE = "gazekin-comment"
POINTS_PROPERTY = "gazekin.points"
"""ELAN has no points. This header property lists the annotations of one millisecond that stand for them."""

Span = tuple[float, float]
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def recognises(candidate: Candidate) -> bool:
    return candidate.suffix == ".eaf" or (
        candidate.suffix == ".xml" and b"<ANNOTATION_DOCUMENT" in candidate.head[:1000]
    )


def read(path: Path) -> list[Sheet]:
    try:
        with open_bytes(path) as file:
            root = ElementTree.parse(file).getroot()
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ReadError(path, "it is not an ELAN annotation document")
        return [_sheet(path, root)]
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        problem = f"it refers to {error}, which it lacks" if isinstance(error, KeyError) else str(error)
        raise ReadError(
            path, f"this ELAN file is damaged: {problem}", "Try ELAN's backup (.eaf.001)."
        ) from error


def _sheet(path: Path, root: Element) -> Sheet:
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    master = next(
        (m for m in media if m.get("MIME_TYPE", "").startswith("video")), media[0] if media else None
    )
    origin = int(master.get("TIME_ORIGIN", 0)) if master is not None else 0
    spans, guessed = _spans(root)
    points = set(root.findtext(f"HEADER/PROPERTY[@NAME='{POINTS_PROPERTY}']", "").split())
    elements = [t for t in root.findall("TIER") if t.get("LINGUISTIC_TYPE_REF") != COMMENT_TYPE]
    comments = {
        note.attrib["ANNOTATION_REF"]: note.findtext("ANNOTATION_VALUE", "")
        for note in root.findall(f"TIER[@LINGUISTIC_TYPE_REF='{COMMENT_TYPE}']/ANNOTATION/REF_ANNOTATION")
    }
    tiers = []
    for element in elements:
        rows = []
        for annotation in (inner for outer in element for inner in outer):
            name = annotation.attrib["ANNOTATION_ID"]
            start, end = spans[name]
            end = start if name in points and end - start == 1 else end
            label = annotation.findtext("ANNOTATION_VALUE", "")
            rows.append(((start + origin) / 1000, (end + origin) / 1000, label, comments.get(name, "")))
        tiers.append(tier_of(path, element.attrib["TIER_ID"], rows, element.get("ANNOTATOR", "")))
    url = "" if master is None else master.get("RELATIVE_MEDIA_URL") or master.get("MEDIA_URL", "")
    warning = f"{guessed} annotations have no times of their own, and share their parent's time evenly."
    return Sheet(
        bare_name(path),
        rejoined(tiers),
        media=(Media(unquote(url)),) if url else (),
        codes=_codes(root, elements),
        parents={t.attrib["TIER_ID"]: t.attrib["PARENT_REF"] for t in elements if t.get("PARENT_REF")},
        warnings=(warning,) if guessed else (),
    )


def _spans(root: Element) -> tuple[dict[str, Span], int]:
    """Every annotation's milliseconds, and the number that had to be spread over their parent."""
    slots = {
        slot.attrib["TIME_SLOT_ID"]: float(slot.attrib["TIME_VALUE"])
        for slot in root.iter("TIME_SLOT")
        if slot.get("TIME_VALUE")
    }
    timed, spans, guessed = set(slots), {}, 0
    parents = {tier.get("TIER_ID"): tier.get("PARENT_REF") for tier in root.findall("TIER")}
    for tier in sorted(root.findall("TIER"), key=lambda tier: _depth(parents, tier)):
        aligned = {
            a.attrib["ANNOTATION_ID"]: (a.attrib["TIME_SLOT_REF1"], a.attrib["TIME_SLOT_REF2"])
            for a in tier.iter("ALIGNABLE_ANNOTATION")
        }
        _time_open_slots(dict(aligned.values()), slots)
        spans.update({name: (slots[first], slots[last]) for name, (first, last) in aligned.items()})
        guessed += sum(not timed.issuperset(ends) for ends in aligned.values())
        children: dict[str, list[Element]] = {}
        for child in tier.iter("REF_ANNOTATION"):
            children.setdefault(child.attrib["ANNOTATION_REF"], []).append(child)
        for parent, family in children.items():
            if len(family) == 1:
                spans[family[0].attrib["ANNOTATION_ID"]] = spans[parent]
                continue
            start, end = spans[parent]
            edges = [round(start + (end - start) * n / len(family)) for n in range(len(family) + 1)]
            spans.update({name: (edges[n], edges[n + 1]) for n, name in enumerate(_in_order(family))})
            guessed += len(family)
    return spans, guessed


def _depth(parents: dict[str | None, str | None], tier: Element) -> int:
    """How many tiers it depends on."""
    depth, parent = 0, tier.get("PARENT_REF")
    while parent and depth < len(parents):
        depth, parent = depth + 1, parents.get(parent)
    return depth


def _time_open_slots(following: dict[str, str], slots: dict[str, float]) -> None:
    """Spread each chain of slots without a time evenly between the timed slots at its ends, as ELAN shows
    them.
    """
    for first in [slot for slot, after in following.items() if after not in slots and slot in slots]:
        chain = [first, following[first]]
        while chain[-1] not in slots and len(chain) <= len(following):
            chain.append(following[chain[-1]])
        start, step = slots[first], (slots[chain[-1]] - slots[first]) / (len(chain) - 1)
        slots.update({slot: round(start + n * step) for n, slot in enumerate(chain[1:-1], 1)})


def _in_order(family: list[Element]) -> list[str]:
    """The ids of one parent's children, each after the one that it names as previous."""
    after = {child.get("PREVIOUS_ANNOTATION"): child.attrib["ANNOTATION_ID"] for child in family}
    order: list[str] = []
    while len(order) < len(family) and (name := after.get(order[-1] if order else None)):
        order.append(name)
    return order if len(order) == len(family) else [child.attrib["ANNOTATION_ID"] for child in family]


def _codes(root: Element, tiers: list[Element]) -> tuple[Code, ...]:
    """The entries of each tier's controlled vocabulary, in its first language."""
    vocabularies = {
        vocabulary.get("CV_ID"): [entry.text for entry in vocabulary.findall("CV_ENTRY")]
        + [entry.findtext("CVE_VALUE") for entry in vocabulary.findall("CV_ENTRY_ML")]
        for vocabulary in root.findall("CONTROLLED_VOCABULARY")
    }
    of_type = {
        kind.get("LINGUISTIC_TYPE_ID"): vocabularies.get(kind.get("CONTROLLED_VOCABULARY_REF"), [])
        for kind in root.findall("LINGUISTIC_TYPE")
    }
    return tuple(
        Code(tier.attrib["TIER_ID"], label)
        for tier in tiers
        for label in of_type.get(tier.get("LINGUISTIC_TYPE_REF"), [])
        if label
    )


def write(sheet: Sheet) -> bytes:
    document = _Document(sheet.media)
    whole = {tier.name: _in_milliseconds(tier) for tier in sheet.tiers}
    split = {name: lanes(tier) for name, tier in whole.items()}
    for name, parts in split.items():
        parent = sheet.parents.get(name, "")
        inside = parent in split and _lies_in(whole[name], split[parent][0])
        labels = [code.label for code in sheet.codes if code.tier == name]
        document.add_type(name, inside, list(dict.fromkeys([*labels, *whole[name].labels])) if labels else [])
        for part in parts:
            document.add_tier(part, name, parent if inside else "")
    return _NOT_IN_XML.sub(" ", document.text()).encode()


def _in_milliseconds(tier: Tier) -> Tier:
    """Each row lasts at least a millisecond, and the ids of points say so."""
    starts = milliseconds(tier.starts)
    timed = tier.retimed(starts, np.maximum(milliseconds(tier.ends), starts + 1))
    return replace(timed, ids=np.where(tier.starts == tier.ends, "point", "").astype(object))


def _lies_in(child: Tier, parent: Tier) -> bool:
    """Whether each row is within one of the parent's, which ELAN demands of an included tier."""
    holder = np.searchsorted(parent.starts, child.starts, side="right") - 1
    return bool(np.all(child.ends <= np.r_[parent.ends, -np.inf][holder]))


class _Document:
    """Collects the sections of an EAF 3.0 file, whose schema fixes their order."""

    def __init__(self, media: tuple[Media, ...]) -> None:
        self.header = Element("HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
        for file in media[:1]:
            path, nearby = Path(file.path), f"./{file.name}"
            url = path.as_uri() if path.is_absolute() else f"file:///{quote(file.name)}"
            SubElement(
                self.header, "MEDIA_DESCRIPTOR", MEDIA_URL=url, MIME_TYPE="video/*", RELATIVE_MEDIA_URL=nearby
            )
        self.slots: list[tuple[int, Element, str]] = []
        self.tiers: list[Element] = []
        self.types: list[Element] = []
        self.vocabularies: list[Element] = []
        self.points: list[str] = []
        self.numbers = count(1)

    def add_type(self, name: str, included: bool, labels: list[str]) -> None:
        kind = Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=name, TIME_ALIGNABLE="true")
        self.types.append(kind)
        if included:
            kind.set("CONSTRAINTS", "Included_In")
        if labels:
            kind.set("CONTROLLED_VOCABULARY_REF", name)
            self.vocabularies.append(Element("CONTROLLED_VOCABULARY", CV_ID=name))
            for number, label in enumerate(filter(None, labels)):
                entry = SubElement(self.vocabularies[-1], "CV_ENTRY_ML", CVE_ID=f"cveid{number}")
                SubElement(entry, "CVE_VALUE", LANG_REF="und").text = label

    def add_tier(self, tier: Tier, kind: str, parent: str) -> None:
        optional = {key: text for key, text in (("ANNOTATOR", tier.coder), ("PARENT_REF", parent)) if text}
        element = Element("TIER", optional, TIER_ID=tier.name, LINGUISTIC_TYPE_REF=kind)
        notes = Element("TIER", TIER_ID=f"{tier.name} [comments]", LINGUISTIC_TYPE_REF=COMMENT_TYPE)
        notes.set("PARENT_REF", tier.name)
        for (start, end, label), comment, point in zip(tier, tier.comments, tier.ids, strict=True):
            annotation = self._annotation(element, "ALIGNABLE_ANNOTATION", label)
            self.slots += [
                (int(start), annotation, "TIME_SLOT_REF1"),
                (int(end), annotation, "TIME_SLOT_REF2"),
            ]
            name = annotation.attrib["ANNOTATION_ID"]
            if point:
                self.points.append(name)
            if comment:
                self._annotation(notes, "REF_ANNOTATION", comment).set("ANNOTATION_REF", name)
        self.tiers += [element, notes] if len(notes) else [element]

    def _annotation(self, tier: Element, tag: str, value: str) -> Element:
        annotation = SubElement(SubElement(tier, "ANNOTATION"), tag, ANNOTATION_ID=f"a{next(self.numbers)}")
        SubElement(annotation, "ANNOTATION_VALUE").text = value
        return annotation

    def text(self) -> str:
        date = datetime.now().astimezone().isoformat(timespec="seconds")
        root = Element("ANNOTATION_DOCUMENT", AUTHOR="", DATE=date, FORMAT="3.0", VERSION="3.0")
        schema = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
        root.set(schema, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
        SubElement(self.header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(next(self.numbers) - 1)
        if self.points:
            SubElement(self.header, "PROPERTY", NAME=POINTS_PROPERTY).text = " ".join(self.points)
        order = Element("TIME_ORDER")
        for number, (time, annotation, end) in enumerate(sorted(self.slots, key=lambda slot: slot[0]), 1):
            SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
            annotation.set(end, f"ts{number}")
        root.extend([self.header, order, *self.tiers, *self.types])
        comment = {"CONSTRAINTS": "Symbolic_Association", "TIME_ALIGNABLE": "false"}
        SubElement(root, "LINGUISTIC_TYPE", comment, LINGUISTIC_TYPE_ID=COMMENT_TYPE)
        SubElement(root, "LANGUAGE", LANG_ID="und")
        for stereotype in ("Symbolic_Association", "Included_In"):
            SubElement(root, "CONSTRAINT", STEREOTYPE=stereotype, DESCRIPTION=stereotype.replace("_", " "))
        root.extend(self.vocabularies)
        ElementTree.indent(root, "    ")
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode")


ELAN = SheetFormat("ELAN", ".eaf", recognises, read, write)
