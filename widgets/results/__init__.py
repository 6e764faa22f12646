"""Running analyses, and showing what they made."""
