"""Things that happen at a time, rather than on each frame. Each operator here passes on `others` with its own."""
