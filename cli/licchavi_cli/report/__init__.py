"""The report of a run: one HTML page for a reader who is not a mathematician."""
