"""A simulator: a morphable head with ray-traced eyes of known geometry, drawn without a GPU.

The world is in millimetres with y up. The resting head looks along +z, so +x is the person's left.
Eye 0 is the person's left eye and eye 1 the right. Cameras follow OpenCV, with pixel centres at integers.
"""
