"""Setting up the vision model, and checking the labels that it proposes."""
