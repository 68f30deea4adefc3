"""Draws from the posterior of a mixture and of its words' topics."""
