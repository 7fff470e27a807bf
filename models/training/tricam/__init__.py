"""Trains the network of Tri-Cam (Yang and Du): for one person as the paper does, or ahead of time on many."""
