"""Models and scores as tables and text for people."""
