"""Trains the iris network, which sees a close-up of a large iris."""
