"""From irises to a point on a surface."""
