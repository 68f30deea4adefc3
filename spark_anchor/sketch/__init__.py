"""The sketch of word co-occurrence: its projection, its sums, and sketches that merge."""
