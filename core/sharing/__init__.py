"""What leaves a study: figures, tables, reports and exported data."""
