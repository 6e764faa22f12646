"""Finding sessions, and editing what they are."""
