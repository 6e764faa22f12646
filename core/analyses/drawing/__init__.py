"""The analyses of the drawing paper."""

ANALYSES = ()
