"""Trains or tunes the eye network on a folder of labelled eyes, for `gazepipe train`."""
