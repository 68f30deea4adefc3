"""How topics differ between groups and periods, with intervals. docs/comparing.md explains them."""
