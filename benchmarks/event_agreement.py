"""Cohen's kappa of the event detectors against human coders, on public hand-labelled recordings.

Run with GAZEKIN_TEST_DATA set. In each folder, sorted by name, the first, third, ... recordings were
used to choose the detector's constants. The others are held out.
"""

import os
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from gazekin.core.methods.events import FIXATION, LABELS, PURSUIT
from gazekin.core.methods.events_adaptive import detect_adaptive
from gazekin.core.methods.events_idt import detect_idt

ROWS = (
    ("lund2013/img", "fixation"),
    ("lund2013/img", "saccade"),
    ("lund2013/video", "pursuit"),
    ("hooge2018/adult", "fixation"),
    ("hooge2018/infant", "fixation"),
    ("lund2013/img", "pso"),
    ("lund2013/video", "saccade"),
    ("lund2013/dots", "saccade"),
    ("lund2013/dots", "pursuit"),
    ("gazecom", "fixation"),
    ("gazecom", "saccade"),
    ("gazecom", "pursuit"),
)
STILL = ("lund2013/img", "hooge2018/adult", "hooge2018/infant")
DEGRADED = ((500, 0.1), (500, 0.3), (500, 1.0), (125, 0.0), (60, 0.0), (60, 0.3), (30, 0.0), (30, 0.3))
"""Rates in Hz, and the deviation in degrees of white noise added to each axis."""


def read_folder(folder):
    """Each recording as (times, gaze, labels with one column per coder)."""
    paths = sorted((Path(os.environ["GAZEKIN_TEST_DATA"]) / "screen" / folder).glob("*.csv.gz"))
    return [
        (
            table.time_s.to_numpy(),
            table[["x_deg", "y_deg"]].to_numpy(),
            table.filter(like="label_").to_numpy(str),
        )
        for table in map(pd.read_csv, paths)
    ]


def kappa(first, second):
    chance = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return ((first == second).mean() - chance) / (1 - chance)


def coded(recordings, label):
    return np.concatenate([labels == label for _, _, labels in recordings]).T


def coder_agreement(recordings, label):
    pairs = [kappa(*pair) for pair in combinations(coded(recordings, label), 2)]
    return np.mean(pairs) if pairs else np.nan


def detector_agreement(detect, recordings, label, still):
    """Samples pooled, one class against the rest, mean over coders."""
    found = np.concatenate([detect(times, gaze).paint(len(times)) for times, gaze, _ in recordings])
    if still:
        found[found == PURSUIT] = FIXATION
    return np.mean([kappa(found == LABELS.index(label), coder) for coder in coded(recordings, label)])


def degraded(recordings, rate, noise):
    random = np.random.default_rng(0)
    for times, gaze, labels in recordings:
        kept = slice(None, None, max(1, round(1 / np.median(np.diff(times)) / rate)))
        yield times[kept], gaze[kept] + random.normal(0, noise, gaze[kept].shape), labels[kept]


def main():
    print("| Recordings, class | Coders | I-DT | Adaptive | Coders, held out | Adaptive, held out |")
    print("|---|---|---|---|---|---|")
    folders = {folder: read_folder(folder) for folder in dict(ROWS)}
    for folder, label in ROWS:
        everything, still = folders[folder], folder in STILL
        held_out = everything[1::2]
        cells = (
            coder_agreement(everything, label),
            detector_agreement(detect_idt, everything, label, still),
            detector_agreement(detect_adaptive, everything, label, still),
            coder_agreement(held_out, label),
            detector_agreement(detect_adaptive, held_out, label, still),
        )
        print(
            f"| {folder}, {label} | " + " | ".join(f"{cell:.3f}".replace("nan", "") for cell in cells) + " |"
        )
    print("\n| Rate, noise | Fixation, I-DT | Fixation | Saccade | Pursuit (video) |\n|---|---|---|---|---|")
    for rate, noise in DEGRADED:
        pictures, videos = (
            list(degraded(folders[f"lund2013/{kind}"], rate, noise)) for kind in ("img", "video")
        )
        cells = (
            detector_agreement(detect_idt, pictures, "fixation", True),
            detector_agreement(detect_adaptive, pictures, "fixation", True),
            detector_agreement(detect_adaptive, pictures, "saccade", True),
            detector_agreement(detect_adaptive, videos, "pursuit", False),
        )
        print(f"| {rate} Hz, {noise:g}° | " + " | ".join(f"{cell:.2f}" for cell in cells) + " |")


if __name__ == "__main__":
    main()
