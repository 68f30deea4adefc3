"""Paths and URIs, and how a file or a folder is replaced safely."""
