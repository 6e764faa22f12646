"""The science: plain functions over arrays, which know nothing of sessions or files."""
