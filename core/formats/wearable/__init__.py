"""Head-mounted eye trackers."""

from gazekin.core.formats.wearable import (
    gaze_mapping,
    pupil_cloud,
    pupil_core,
    pupil_export,
    pupil_native,
    tobii_glasses2,
    tobii_glasses3,
)

# Pupil Player converts an Invisible recording in place, so its files are looked for first.
FORMATS = (
    pupil_core.FORMAT,
    pupil_native.FORMAT,
    pupil_export.FORMAT,
    pupil_cloud.FORMAT,
    tobii_glasses2.FORMAT,
    tobii_glasses3.FORMAT,
    gaze_mapping.FORMAT,
)
