"""From counts to topics. Arrays in, arrays out."""
