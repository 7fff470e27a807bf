"""Gaze for web pages."""
