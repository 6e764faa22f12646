"""The window's views and tools, and the document, clock and jobs that they share."""
