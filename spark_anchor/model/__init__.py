"""The module path that MLflow has stored with every logged model."""
