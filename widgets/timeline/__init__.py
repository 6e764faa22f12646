"""The timeline: signals, events and tiers under one cursor."""
