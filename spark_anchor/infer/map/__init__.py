"""TOPIC-LDA: the most probable mixture."""
