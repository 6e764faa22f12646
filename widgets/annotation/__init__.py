"""Panes for coding: the scheme, the table of annotations, and fixations."""
