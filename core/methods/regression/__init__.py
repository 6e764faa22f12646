"""Gaze predicted from the body: the linear models of Abbott, Harston and Faisal, and what goes beyond them."""
