# ASGaze's chain alone: the direction comes only from the iris's shape. For comparison; `asgaze` is more accurate.
nodes:
  camera:    {op: camera, width_px: 1920, height_px: 1080}
  eyes:      {op: eyes, in: camera}
  segment:   {op: segment, in: eyes, model: large}
  refine:    {op: refine, in: segment}
  ellipse:   {op: ellipse, in: refine}
  cone:      {op: cone, in: ellipse}
  ambiguity: {op: ambiguity, in: cone}
  mapper:    {op: mapper, in: ambiguity}
output: mapper
