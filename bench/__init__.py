"""Benchmarks, and the simulator that feeds them."""
