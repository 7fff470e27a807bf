# Two or more cameras, joined by geometry.
# Given other cameras than these three, the graph gets a branch for each.
tolerance_s: 0.035
nodes:
  centre:      {op: camera, number: 0}
  left:        {op: camera, number: 1}
  right:       {op: camera, number: 2}
  centre_view: {op: view, in: centre}
  left_view:   {op: view, in: left}
  right_view:  {op: view, in: right}
  fuse:        {op: fuse, in: {centre: centre_view, left: left_view, right: right_view}}
  mapper:      {op: mapper, in: fuse}
  smooth:      {op: smooth, in: mapper}
output: smooth
