"""Runs a graph across processes and machines. docs/architecture.md shows how the parts fit."""
