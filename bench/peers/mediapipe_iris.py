"""Prints, as JSON, the five points of MediaPipe's iris model for each eye of each picture named."""

import json
import sys

import cv2
import mediapipe

mesh, found = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True), []
for name in sys.argv[1:]:
    image = cv2.imread(name, cv2.IMREAD_COLOR_RGB)
    landmarks = mesh.process(image).multi_face_landmarks[0].landmark
    points = [(point.x * image.shape[1], point.y * image.shape[0]) for point in landmarks[468:]]
    found.append({"right": points[:5], "left": points[5:]})
print(json.dumps(found))
