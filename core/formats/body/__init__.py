"""Body, hand and pen movement."""

from gazekin.core.formats.body import bvh, c3d, cyberglove, mvnx, pen, vr_logs

FORMATS = (bvh.FORMAT, c3d.FORMAT, mvnx.FORMAT, pen.FORMAT, vr_logs.FORMAT, cyberglove.FORMAT)
