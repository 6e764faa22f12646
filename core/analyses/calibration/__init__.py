"""Calibrations of a session's devices against one another and the room. Each is an edit that can be undone."""
