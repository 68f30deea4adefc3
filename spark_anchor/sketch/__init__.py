"""Sketches that are kept: their stored form, and how they add up."""
