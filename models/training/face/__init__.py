"""Trains the networks that learn from portraits: the steady eye network and the signature."""
