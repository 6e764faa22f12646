"""Putting a session's devices on one clock. `matching` finds clock maps, and `edits` applies them."""
