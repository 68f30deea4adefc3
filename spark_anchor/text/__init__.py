"""Strings to tokens to counts, on Arrow arrays. No Spark."""
