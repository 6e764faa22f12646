"""Analyses: parameters and a selection give a result. `catalogue` lists them."""
