"""From documents to the cached counts that every pass reads."""
