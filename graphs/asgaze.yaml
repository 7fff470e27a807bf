# A phone or zoom camera, and any flat surface. The iris is large enough for its shape to give a direction.
nodes:
  camera:    {op: camera, width_px: 1920, height_px: 1080}
  eyes:      {op: eyes, in: camera, prefix: false}
  segment:   {op: segment, in: eyes, model: large}
  # The paper's chain.
  refine:    {op: refine, in: segment}
  ellipse:   {op: ellipse, in: refine}
  cone:      {op: cone, in: ellipse}
  ambiguity: {op: ambiguity, in: cone}
  # The iris's position, as in `webcam`, for when the lids hide too much of its shape.
  limbus:    {op: limbus, in: segment}
  eyeball:   {op: eyeball, in: limbus}
  blend:     {op: blend, in: {position: eyeball, shape: ambiguity}}
  mapper:    {op: mapper, in: blend}
  smooth:    {op: smooth, in: mapper}
output: smooth
