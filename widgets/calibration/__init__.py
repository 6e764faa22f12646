"""The calibration pane, with a page for each thing that can be calibrated."""
