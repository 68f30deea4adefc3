"""What a bounded sample teaches on the driver: cues, an encoder's meaning, and categories."""
