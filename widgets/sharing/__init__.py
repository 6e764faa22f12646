"""Exporting from the window, and the painting of clips."""
