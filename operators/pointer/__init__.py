"""Works the mouse by gaze. Points are complex numbers: pixels of one monitor, from its top left."""
