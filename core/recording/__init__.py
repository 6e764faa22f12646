"""Recording live: sources, the journal that they are written to, and the protocols that run meanwhile."""
