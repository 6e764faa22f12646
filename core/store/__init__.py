"""The study on disk: a log of entries in SQLite, with arrays and pictures beside it."""
