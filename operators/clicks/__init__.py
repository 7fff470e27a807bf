"""Calibration from ordinary mouse clicks, after Tri-Cam (Yang and Du, section 3.4)."""
