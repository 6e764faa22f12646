"""Formats that hold the streams of any device."""

from gazekin.core.formats.containers import bids, xdf

FORMATS = (xdf.FORMAT, bids.FORMAT)
