"""Tables that no maker defines, and pictures. These take almost any text, so they are asked last."""

from gazekin.core.formats.tables import fixations, plain, still
from gazekin.core.formats.tables.mapping import Column, Mapping, NeedsMapping
from gazekin.core.formats.tables.plain import read_with_profile
from gazekin.core.formats.tables.profiles import load_profile, profile_files, save_profile
from gazekin.core.formats.tables.proposal import Proposal, propose
from gazekin.core.formats.tables.streams import mapped_streams

FORMATS = (still.FORMAT, fixations.FORMAT, plain.FORMAT)

__all__ = [
    "FORMATS",
    "Column",
    "Mapping",
    "NeedsMapping",
    "Proposal",
    "load_profile",
    "mapped_streams",
    "profile_files",
    "propose",
    "read_with_profile",
    "save_profile",
]
