"""Trains the networks that learn from portraits: the steady eye network, the head's and the signature."""
