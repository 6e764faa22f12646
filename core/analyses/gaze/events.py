"""The `events` analysis: every fixation, saccade and blink, with the plots that show whether they are sane."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter, parameters_of
from gazekin.core.analyses.detection import METHODS, Detector, detector_of
from gazekin.core.analyses.fixations import Events, events_of, sample_labels
from gazekin.core.analyses.plots import Bars, Line, Link, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import MissingData
from gazekin.core.methods.events import LABELS
from gazekin.core.progress import Progress
from gazekin.core.store.study import Study

_MOST_POINTS = 3000
_DEFINITIONS = {
    "start_s": "Session time of the event's first sample.",
    "end_s": "Time of the sample after its last: an event of n samples lasts n sample periods.",
    "label": "fixation, saccade, pso (post-saccadic oscillation), pursuit, blink or lost.",
    "x_deg": "Mean position, right of the screen's centre or of straight ahead. y_deg is up.",
    "x_px": "Mean position from the left of the screen or egovideo. y_px is from the top.",
    "amplitude_deg": "Distance from start to end, with the head's motion removed.",
    "peak_speed_deg_s": "Highest speed over 8 ms, or over one sample step where that is longer.",
}


def _unless_given(name: str) -> Any:
    """The detector's parameter of that name, which is the study's while it is left empty."""
    declared = next(item for item in parameters_of(Detector) if item.name == name)
    about = f"{declared.help} If not given: the study's setting, at first {declared.default}.".strip()
    return field(
        default=None, metadata={"parameter": replace(declared, default=None, help=about, advanced=True)}
    )


@dataclass(frozen=True)
class EventParameters:
    method: str = parameter(
        "adaptive",
        "Method",
        choices=(*METHODS, "saved"),
        help="'tracker' takes the device's own events, and 'saved' the method chosen in the Events pane.",
    )
    samples: bool = parameter(False, "Label every sample", help="Adds the table 'samples'.")
    noise_factor: float | None = _unless_given("noise_factor")
    min_saccade_speed: float | None = _unless_given("min_saccade_speed")
    min_saccade_amplitude: float | None = _unless_given("min_saccade_amplitude")
    min_fixation: float | None = _unless_given("min_fixation")
    max_dropout: float | None = _unless_given("max_dropout")
    min_pursuit_speed: float | None = _unless_given("min_pursuit_speed")
    dispersion: float | None = _unless_given("dispersion")
    min_duration: float | None = _unless_given("min_duration")
    keep_head_motion: bool = parameter(False, "Leave head motion in", advanced=True)

    def detector(self, study: Study) -> Detector:
        saved = detector_of(study)
        given = {
            name: value for name, value in asdict(self).items() if hasattr(saved, name) and value is not None
        }
        given["method"] = saved.method if self.method == "saved" else self.method
        return replace(
            saved, **given, remove_head_motion=saved.remove_head_motion and not self.keep_head_motion
        )


@dataclass(frozen=True)
class _Found:
    events: Events
    samples: dict[str, np.ndarray] | None


def _step(part: Part, parameters: EventParameters, progress: Progress) -> _Found:
    session = part.session
    found = events_of(session, parameters.detector(session.study), progress=progress)
    samples = None
    if parameters.samples and session.gaze:
        chosen = part.intervals.contains(session.gaze.times)
        entry = session.stream_entries[session.gaze.name]
        samples = {
            "time_s": session.gaze.times[chosen],
            "label": sample_labels(session, found)[chosen],
            "device_time_s": session.recorded(entry).times[chosen] + session.device_of(entry).zero_s,
        }
    if not len(found := found.during(part.intervals)):
        raise MissingData("No event lies in the selected time.")
    return _Found(found, samples)


def _combine(
    done: list[tuple[Part, _Found]], parameters: EventParameters, progress: Progress
) -> Iterator[Item]:
    found = [(part, step.events) for part, step in done]
    yield from _notes(found)
    study = done[0][0].session.study
    if (saved := detector_of(study).method) not in ("adaptive", parameters.detector(study).method):
        yield Note(f"The study's views and other analyses use the method '{saved}'; 'saved' runs that here.")
    if plots := [*_main_sequence(found), *_distributions(found)]:
        caption = "Saccades should lie along one rising curve, and most fixations should last 100 to 600 ms."
        yield Figure("events", plots, "Eye-movement events", caption)
    yield Table.of_rows("summary", [_summary(*pair) for pair in found], "Events per session")
    table = Table.of_blocks("events", [_columns(*pair) for pair in found])
    known = {
        name: column
        for name, column in table.columns.items()
        if column.dtype == object or np.isfinite(column).any()
    }
    definitions = {name: text for name, text in _DEFINITIONS.items() if name in known}
    yield Table("events", known, "Every event", definitions=definitions)
    blocks: list[dict[str, Any]] = [
        {"session": part.session.name, **step.samples} for part, step in done if step.samples
    ]
    if blocks:
        if all(np.array_equal(block["time_s"], block["device_time_s"]) for block in blocks):
            for block in blocks:
                del block["device_time_s"]
        yield Table.of_blocks("samples", blocks, "The label of every sample")
    yield Table.of_rows("detector", [parameters.detector(study).used()], "Settings used")


def _notes(found: list[tuple[Part, Events]]) -> Iterator[Note]:
    concerned: dict[str, list[str]] = {}
    for part, events in found:
        none = () if "fixation" in events.labels else ("No fixation was found. Check the data's quality.",)
        for text in events.notes + none:
            concerned.setdefault(text, []).append(part.session.name)
    for text, names in concerned.items():
        yield Note(f"{names[0] if len(names) == 1 else f'{len(names)} sessions'}: {text}", warning=True)


def _columns(part: Part, events: Events) -> dict[str, Any]:
    return {
        "session": part.session.name,
        "label": events.labels,
        "start_s": events.starts,
        "end_s": events.ends,
        "duration_s": events.durations.round(9),
        **dict(zip(("x_deg", "y_deg"), events.xy_deg.T, strict=True)),
        **dict(zip(("x_px", "y_px"), events.xy_px.T, strict=True)),
        "amplitude_deg": events.amplitude_deg,
        "peak_speed_deg_s": events.peak_speed_deg_s,
    }


def _summary(part: Part, events: Events) -> dict[str, Any]:
    fixations, saccades = events.labelled("fixation"), events.labelled("saccade")
    total = events.durations.sum() or np.nan
    return {
        "session": part.session.name,
        "group": part.group,
        "method": events.method,
        "fixations": len(fixations),
        "saccades": len(saccades),
        "blinks": len(events.labelled("blink")),
        "median_fixation_s": _median(fixations.durations),
        "median_amplitude_deg": _median(saccades.amplitude_deg),
        **{f"{label}_share": events.labelled(label).durations.sum() / total for label in LABELS},
        "head_motion_from": events.head_source,
    }


def _median(values: np.ndarray) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan


def _by_group(found: list[tuple[Part, Events]], label: str) -> dict[str, list[tuple[Part, Events]]]:
    """A lone group has no name, and so no legend."""
    several = len({part.group for part, _ in found}) > 1
    groups: dict[str, list[tuple[Part, Events]]] = {}
    for part, events in found:
        groups.setdefault(part.group if several else "", []).append((part, events.labelled(label)))
    return groups


def _main_sequence(found: list[tuple[Part, Events]]) -> Iterator[Plot]:
    groups = _by_group(found, "saccade")
    step = sum(len(saccades) for group in groups.values() for _, saccades in group) // _MOST_POINTS + 1
    marks = []
    for name, group in groups.items():
        rows = [
            (amplitude, speed, Link(part.session.name, float(start)))
            for part, saccades in group
            for shown in [saccades.rows(slice(None, None, step))]
            for amplitude, speed, start in zip(
                shown.amplitude_deg, shown.peak_speed_deg_s, shown.starts, strict=True
            )
            if amplitude > 0.05 and speed > 0
        ]
        if rows:
            amplitudes, peaks, links = zip(*rows, strict=True)
            marks.append(Points(amplitudes, peaks, size=3, opacity=0.5, label=name, links=links))
    if marks:
        title = "Main sequence" + (f" (1 saccade in {step})" if step > 1 else "")
        speeds = np.concatenate([mark.y for mark in marks])
        limits = min(10.0, speeds.min()), max(1000.0, 1.1 * speeds.max())
        yield Plot(
            marks, "Saccade amplitude (°)", "Peak speed (°/s)", title, y_limits=limits, x_log=True, y_log=True
        )


def _distributions(found: list[tuple[Part, Events]]) -> Iterator[Plot]:
    for label, column, factor, title, unit in (
        ("fixation", "durations", 1000, "Fixation duration", "ms"),
        ("saccade", "durations", 1000, "Saccade duration", "ms"),
        ("saccade", "amplitude_deg", 1, "Saccade amplitude", "°"),
    ):
        groups = {
            name: np.concatenate([getattr(events, column) for _, events in group]) * factor
            for name, group in _by_group(found, label).items()
        }
        groups = {
            name: values[np.isfinite(values)] for name, values in groups.items() if np.isfinite(values).any()
        }
        if groups:
            gaze = found[0][0].session.gaze
            period = np.nan_to_num(gaze.period_s) * factor if gaze and column == "durations" else 0.0
            yield Plot(_histograms(groups, period), f"{title} ({unit})", f"{label.title()}s (%)", title)


def _histograms(groups: dict[str, np.ndarray], period: float) -> list[Mark]:
    """Durations come in whole samples, so bins hold a whole number of periods: others would make a comb."""
    top = float(np.quantile(np.concatenate(list(groups.values())), 0.99)) * 1.05 or 1.0
    width = np.ceil(top / 30 / period) * period if period else top / 30
    edges = np.arange(period / 2, top + width + period, width)
    marks: list[Mark] = []
    for name, values in groups.items():
        centres, shares = edges[:-1] + width / 2, 100 * np.histogram(values, edges)[0] / len(values)
        marks.append(Line(centres, shares, label=name) if name else Bars(centres, shares, width=0.9 * width))
    return marks


EVENTS = Analysis(
    name="events",
    title="Fixations and saccades",
    group="Gaze",
    about="Finds fixations, saccades, post-saccadic oscillations, pursuit and blinks, with any corrections made "
    "by hand. The main sequence and the durations show whether the result is sane; click a point to see it.",
    parameters=EventParameters,
    step=_step,
    combine=_combine,
    needs=("fixations",),
    presets={"paper": {"method": "idt", "dispersion": 2.0, "min_duration": 0.1}},
    methods="Gaze was divided into fixations, saccades and other events, with the settings in the table 'detector'.",
)
