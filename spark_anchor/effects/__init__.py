"""How topics differ between groups and periods, with intervals. docs/study.md explains them."""
