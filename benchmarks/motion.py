"""Reading motion capture: BVH with kinematics beside pybvh, and C3D beside py-c3d."""

import struct
import tracemalloc
import warnings
from pathlib import Path

import c3d
import numpy as np
import polars as pl
import pybvh
from harness import Row, command_seconds, main, seconds

from gazekin.core.formats.body import bvh
from gazekin.core.formats.body import c3d as our_c3d
from gazekin.core.methods.kinematics import forward_kinematics
from gazekin.core.progress import silent

LIMBS = {
    "Spine": (0, 9, 0),
    "Left": (6, 0, 0),
    "Right": (-6, 0, 0),
    "LeftLeg": (1, -8, 0),
    "RightLeg": (-1, -8, 0),
}


def write_bvh(path, frames):
    """Simulated: 60 joints in five chains, with three orders of rotation and six decimals."""
    lines = ["HIERARCHY", "ROOT Hips", "{", "OFFSET 0 0 0"]
    lines.append("CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation")
    for limb, (x, y, z) in LIMBS.items():
        names = [f"{limb}{number}" for number in range(12)]
        names = [*names[:10], "Head"] if limb == "Spine" else names
        for number, name in enumerate(names):
            order = " ".join(f"{axis}rotation" for axis in ("ZXY", "XYZ", "YXZ")[number % 3])
            lines += [f"JOINT {name}", "{", f"OFFSET {x} {y} {z}", f"CHANNELS 3 {order}"]
        lines += ["End Site", "{", f"OFFSET {x} {y} {z}", *"}" * (len(names) + 1)]
    lines += ["}", "MOTION", f"Frames: {frames}", "Frame Time: 0.008333", ""]
    values = np.random.default_rng(0).normal(0, 10, (frames, 183))
    with path.open("wb") as file:
        file.write("\n".join(lines).encode())
        pl.DataFrame(values).write_csv(file, include_header=False, separator=" ", float_precision=6)


def write_c3d(path, frames, markers=50):
    """The library writes the header, for one frame; the others are added behind it."""
    writer, first = c3d.Writer(point_rate=100), np.empty((1, 2), object)
    writer.set_point_labels([f"M{number}" for number in range(markers)])
    first[0] = (np.ones((markers, 5), np.float32), np.empty((0, 0)))
    writer.add_frames(first)
    with path.open("wb") as file:
        writer.write(file)
    data = bytearray(path.read_bytes())
    struct.pack_into("<H", data, 8, frames)
    start = (struct.unpack_from("<H", data, 16)[0] - 1) * 512
    path.write_bytes(
        data[:start] + np.random.default_rng(0).uniform(1, 2000, (frames, markers, 4)).astype("<f4").tobytes()
    )


def read_bvh(path):
    return bvh.FORMAT.read(path, silent)[0].streams[0]


def posed(path):
    stream = read_bvh(path)
    return forward_kinematics(stream.skeleton, stream.values)


def their_c3d(path):
    with path.open("rb") as file:
        return np.array([points for _, points, _ in c3d.Reader(file).read_frames()])


def measure(scratch: Path):
    warnings.simplefilter("ignore")
    path = scratch / "take.bvh"
    for frames, target in ((1000, 2), (100_000, 4)):
        write_bvh(path, frames)
        theirs = seconds(lambda: pybvh.read_bvh_file(path).joint_positions(), 2)
        task = f"Read and pose {frames:,} BVH frames of 60 joints"
        yield Row(task, seconds(lambda: posed(path)), "s", "pybvh", theirs, times_faster=target)
    tracemalloc.start()
    stream = read_bvh(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row("Peak memory while reading them", peak / stream.values.nbytes, "× the arrays", at_most=3)

    yield Row("`gazekin info` on them, from the start of the process", command_seconds("info", path))

    path = scratch / "take.c3d"
    write_c3d(path, 60_000)
    ours, theirs = seconds(lambda: our_c3d.FORMAT.read(path, silent)), seconds(lambda: their_c3d(path), 2)
    yield Row("Read 60,000 C3D frames of 50 markers", ours, "s", "py-c3d", theirs)


if __name__ == "__main__":
    main(measure)
