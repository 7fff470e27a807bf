# From a camera's frames to the limbus and the eyeball of each eye.
inputs: [frame]
nodes:
  eyes:    {op: eyes, in: frame}
  segment: {op: segment, in: eyes}
  limbus:  {op: limbus, in: segment}
output: limbus
