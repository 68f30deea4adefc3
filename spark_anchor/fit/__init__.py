"""From documents to a first model, a sketch or a sweep. Start at `fitting`."""
