"""The anchor method: from the sketch to topics, on the driver."""
