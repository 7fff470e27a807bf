# From a camera's frames to a crop of each eye.
inputs: [frame]
nodes:
  face:  {op: face, in: frame}
  blink: {op: blink, in: face}
  crop:  {op: eye_crop, in: {frame: frame, face: blink}}
output: crop
