"""The command line: arguments, logging and exit codes. Only this builds a SparkSession."""
