"""Choose rows to a target mix of topics."""
