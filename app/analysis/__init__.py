"""The verbs that work on recordings and saved gaze, after the session."""
