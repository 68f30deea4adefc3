"""From paths to a DataFrame of documents."""
