"""Coding by people: the scheme of a study, and the edits that coders make."""
