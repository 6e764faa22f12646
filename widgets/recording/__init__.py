"""The Record pane, and the participant's window."""
