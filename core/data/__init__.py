"""Values: frozen, checked on construction, with times in seconds on a named clock."""
