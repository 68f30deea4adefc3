"""Writes the mixtures of documents to files."""
