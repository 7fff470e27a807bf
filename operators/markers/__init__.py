"""Labelled events that an experiment sends in."""
