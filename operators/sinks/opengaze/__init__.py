"""Gazepoint's Open Gaze API."""
