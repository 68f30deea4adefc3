"""Moves data through Spark, and holds no formula."""
