"""Looking after a study: checking, repairing, relinking, merging and erasing."""
