# From a camera's frames to rays, by your own network. Give it as gaze_net.model.
inputs: [frame]
nodes:
  face:     {op: face, in: frame}
  blink:    {op: blink, in: face}
  gaze_net: {op: gaze_net, in: {frame: frame, face: blink}}
  gain:     {op: gain, in: gaze_net}
output: gain
