"""Topics and the model that holds them, with their views and the edits that need no documents."""
