# Three webcams along the top of a screen, and the network of Tri-Cam.
# Left and right are as the person sees them.
tolerance_s: 0.035
nodes:
  centre:      {op: camera, number: 0}
  left:        {op: camera, number: 1}
  right:       {op: camera, number: 2}
  centre_eyes: {op: eyes, in: centre}
  left_eyes:   {op: eyes, in: left}
  right_eyes:  {op: eyes, in: right}
  network:     {op: tricam_network, in: {centre: centre_eyes, left: left_eyes, right: right_eyes}}
  adapt:       {op: adapt, in: network}
  smooth:      {op: smooth, in: adapt}
output: smooth
