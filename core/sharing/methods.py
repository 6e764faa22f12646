"""A methods section, written from the recordings and from the parameters that results were made with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gazekin.core.analyses.catalogue import ANALYSES
from gazekin.core.analyses.declaration import parameters_of
from gazekin.core.analyses.detection import Detector, detector_of
from gazekin.core.analyses.result import Result
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

_DETECTORS = {
    "adaptive": "Eye-movement events were detected with Gazekin's adaptive velocity threshold",
    "idt": "Fixations were detected by dispersion (I-DT)",
    "tracker": "The eye tracker's own events were used",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def data_paragraph(sessions: Sequence[Session], quality: Result | None) -> str:
    subjects = {session.subject for session in sessions}
    who = f" of {counted(len(subjects), 'subject')}" if all(subjects) else ""
    minutes = sum(session.span[1] - session.span[0] for session in sessions) / 60
    devices = [device for session in sessions for device in session.devices]
    sentences = [
        f"The data comprise {counted(len(sessions), 'session')}{who}, {minutes:,.1f} min in all "
        f"(formats: {_listed({device.format for device in devices})})."
    ]
    if simulated := sum(session.simulated for session in sessions):
        sentences.append(f"{'All' if simulated == len(sessions) else simulated} of them are simulated.")
    if quality is not None:
        sentences += _quality_sentences(quality)
    synced = [device.clock for device in devices if device.clock.residual_s is not None]
    if synced:
        worst = max(clock.residual_s or 0 for clock in synced) * 1000
        how = _listed({clock.method for clock in synced})
        sentences.append(f"Devices were synchronised ({how}), with residuals of at most {worst:.1f} ms.")
    for field, what in (("correction", "drift"), ("gaze_delay_s", "its delay")):
        if changed := len({device.session for device in devices if getattr(device, field)}):
            sentences.append(f"Gaze was corrected for {what} in {counted(changed, 'session')}.")
    return " ".join(sentences)


def _quality_sentences(quality: Result) -> list[str]:
    table, sentences = quality.tables["quality"], []
    rates, lost = (table[name].astype(float) for name in ("rate_hz", "lost_share"))
    if np.isfinite(rates).any():
        low, high = round(np.nanmin(rates)), round(np.nanmax(rates))
        sentences.append(
            f"Gaze was sampled at {low if low == high else f'{low} to {high}'} Hz, "
            f"and a median of {np.nanmedian(lost):.1%} of its samples were lost."
        )
    if unusable := int(np.sum(~table["usable"].astype(bool))):
        sentences.append(f"In {counted(unusable, 'session')}, over 80% of the gaze was lost or did not move.")
    return sentences


def result_paragraph(study: Study, result: Result, stale: bool) -> str:
    analysis = next((each for each in ANALYSES if each.name == result.analysis), None)
    values = {name: _worded(value) for name, value in result.parameters.items()}
    sentences = []
    own_detector = result.tables.get("detector")
    if own_detector:
        sentences.append(_detector_sentence({name: cells[0] for name, cells in own_detector.columns.items()}))
    else:
        if not stale and any(kind == "detector" for kind, *_ in result.inputs):
            sentences.append(_detector_sentence(detector_of(study).used()))
        if analysis is not None:
            sentences.append(_filled(analysis.methods, result.parameters))
            if settings := _settings(analysis.parameters, result.parameters):
                sentences.append(f"The settings were: {settings}.")
        elif values:
            sentences.append(f"The settings were: {'; '.join(f'{k} {v}' for k, v in values.items())}.")
    return " ".join(filter(None, [*sentences, _selection_sentence(result)]))


def _filled(template: str, parameters: Mapping[str, Any]) -> str:
    """Nothing for a result that an older version made without one of today's parameters."""
    try:
        return template.format_map({name: _Worded(value) for name, value in parameters.items()})
    except KeyError:
        return ""


class _Worded:
    """A value in a template: in words, unless the template gives a format."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __format__(self, wanted: str) -> str:
        return format(self._value, wanted) if wanted else _worded(self._value)


def _detector_sentence(used: Mapping[str, Any]) -> str:
    settings = _settings(Detector, {name: value for name, value in used.items() if name != "method"})
    return _DETECTORS[used["method"]] + (f" ({settings})." if settings else ".")


def _settings(declared: type, values: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{item.label} {_worded(values[item.name])}{'' if item.unit[:1] in ('', '°') else ' '}{item.unit}"
        for item in parameters_of(declared)
        if values.get(item.name) not in (None, "", (), [])
    )


def _selection_sentence(result: Result) -> str:
    dropped = len(result.left_out) + len(result.failed)
    words = [f"The analysis used {counted(len(result.sessions) - dropped, 'session')}"]
    if during := result.selection.get("during"):
        words.append(f"during “{during}”")
    if between := result.selection.get("between"):
        words.append(f"from {between[0]:g} to {between[1]:g} s")
    if grouping := result.selection.get("group_by"):
        words.append(f"grouped by {grouping}")
    left_out = f", leaving out {dropped}" if dropped else ""
    return f"{' '.join(words)}{left_out} (Gazekin {result.version})."


def _worded(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ", ".join(map(_worded, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(sorted(texts))
