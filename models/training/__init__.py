"""Trains the networks. Nothing else in gazepipe imports torch."""
