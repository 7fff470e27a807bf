"""From a frame to a crop of each eye."""
