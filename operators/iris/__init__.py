"""From a crop to where the iris is."""
