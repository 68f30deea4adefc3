"""What the code runs on: compiled kernels, threads, Java and the log."""
