"""Event detection against pymovements' I-DT and REMoDNaV.

REMoDNaV needs an older SciPy, so both peers run under the Python named by GAZEKIN_EVENT_PEERS: an
environment with `remodnav==1.1.2 scipy==1.15.* pymovements`. Without it, only our own times are reported.
"""

import json
import os
import subprocess
import sys

import numpy as np
from harness import Row, main, real_data, seconds


def simulated_gaze(duration, rate, seed=0):
    """Fixations of 150 to 500 ms, joined by 40 ms saccades."""
    random = np.random.default_rng(seed)
    ends = np.cumsum(random.uniform(0.19, 0.54, int(duration * 4)))
    knots = np.column_stack([ends - 0.04, ends]).ravel()
    places = np.repeat(random.uniform(-10, 10, (len(ends) + 1, 2)), 2, axis=0)[1:-1]
    times = np.arange(int(duration * rate)) / rate
    gaze = np.column_stack([np.interp(times, knots, axis) for axis in places.T])
    return times, gaze + random.normal(0, 0.02, gaze.shape)


def run_peer(name, path):
    """In the peers' environment: print the time taken, and I-DT's fixations."""
    recordings, found = list(np.load(path).values()), []
    if name == "idt":
        from pymovements.events import idt

        def work():
            events = idt(recordings[0][:, 1:], minimum_duration=99, dispersion_threshold=2.0)
            found[:] = events.frame.select("onset", "offset").rows()
    else:
        from remodnav import EyegazeClassifier

        def work():
            for rows in recordings:
                classifier = EyegazeClassifier(1.0, 1 / np.diff(rows[:, 0]).mean())
                classifier(classifier.preproc(np.rec.fromarrays(rows[:, 1:].T.copy(), names="x,y")))

    print(json.dumps({"seconds": seconds(work, 2), "fixations": found}))


def peer(name, recordings, scratch):
    if not (python := os.environ.get("GAZEKIN_EVENT_PEERS")):
        return {"seconds": None, "fixations": []}
    np.savez(scratch / "gaze.npz", *(np.column_stack(recording) for recording in recordings))
    command = [python, __file__, name, scratch / "gaze.npz"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def measure(scratch):
    from event_agreement import read_folder

    from gazekin.core.methods.events_adaptive import detect_adaptive
    from gazekin.core.methods.events_idt import idt_fixations

    long = simulated_gaze(300, 1000)
    theirs = peer("idt", [long], scratch)
    ours = seconds(lambda: idt_fixations(*long), 5)
    yield Row("I-DT, 5 min at 1000 Hz", ours, "s", "pymovements", theirs["seconds"], times_faster=50)
    if theirs["fixations"]:
        mine, other = np.column_stack(idt_fixations(*long)), np.array(theirs["fixations"])
        apart = np.abs(mine - other).max() if mine.shape == other.shape else np.inf
        yield Row(
            f"I-DT, largest difference from pymovements in {len(mine)} fixations",
            float(apart),
            "samples",
            at_most=1,
        )

    inputs = {"5 min at 1000 Hz": [long]}
    if real_data():
        inputs["9 real recordings of lund2013/img"] = [pair[:2] for pair in read_folder("lund2013/img")]
    for name, recordings in inputs.items():
        ours = seconds(
            lambda recordings=recordings: [detect_adaptive(*recording) for recording in recordings]
        )
        theirs = peer("remodnav", recordings, scratch)
        yield Row(f"Adaptive detector, {name}", ours, "s", "REMoDNaV", theirs["seconds"], times_faster=5)
    hour = simulated_gaze(3600, 500)
    yield Row("Adaptive detector, 1 h at 500 Hz", seconds(lambda: detect_adaptive(*hour), 2))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run_peer(*sys.argv[1:])
    else:
        main(measure)
