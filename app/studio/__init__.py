"""A local web page in which to set up, calibrate, watch, record and label. docs/studio.md describes it."""
