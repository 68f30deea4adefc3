"""WORD-LDA: the most probable topic of each word."""
