"""Environments, experiments, benchmarks and the command line."""
