"""Eye trackers that stand by a screen, and SMI's glasses, which share their exports."""

from gazekin.core.formats.screen import asl, begaze, eyelink, gazepoint, smi, tobii

FORMATS = (eyelink.FORMAT, asl.FORMAT, smi.FORMAT, *begaze.FORMATS, tobii.FORMAT, gazepoint.FORMAT)
