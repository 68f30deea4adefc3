"""Per-document inference, one file a problem. Arrays in, arrays out."""
