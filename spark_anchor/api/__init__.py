"""The public names that need no Spark: thin fronts that check arguments and then delegate."""
