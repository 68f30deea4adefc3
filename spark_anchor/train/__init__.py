"""Training: one loop of passes, the starts that it is given, and the fit and update that use it."""
