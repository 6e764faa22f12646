"""Annotations made in other tools: ELAN, BORIS, Praat and spreadsheets."""

from gazekin.core.formats.annotations.boris import BORIS
from gazekin.core.formats.annotations.boris_export import BORIS_EXPORT
from gazekin.core.formats.annotations.delimited import CSV
from gazekin.core.formats.annotations.elan import ELAN
from gazekin.core.formats.annotations.textgrid import TEXTGRID

SHEET_FORMATS = (ELAN, BORIS, TEXTGRID, BORIS_EXPORT, CSV)
FORMATS = tuple(format.as_format() for format in SHEET_FORMATS)
