"""The pyspark.ml interface. Saved pipelines record these module paths: never move them."""
