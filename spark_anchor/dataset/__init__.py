"""The seam between the work on documents and the place where it runs."""
