"""Calibrates, tracks to a file, and measures the result: python analyse.py CALIBRATION RECORDING gaze.csv"""

import sys

from gazepipe import Outputs, Quality, SavedGaze, Tracker

calibration, recording, file = sys.argv[1:]
tracker = Tracker("webcam")
tracker.calibrate(calibration)
Outputs(files=[file]).run(tracker, recording)

gaze = SavedGaze.load(file)
fixations = [event for event in gaze.events() if event.kind == "fixation"]
print(f"{len(fixations)} fixations. Accuracy: {Quality.of(gaze, recording).deg.accuracy:.1f} degrees.")
