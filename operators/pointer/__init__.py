"""Works the mouse by gaze. Points are complex numbers: pixels of the whole desktop, from its top left."""
