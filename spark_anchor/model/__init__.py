"""The fitted model, its stored form and its diagnostics. No Spark."""
