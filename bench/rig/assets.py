"""The head model, skins and rooms, read from a folder that is not part of this project."""

from pathlib import Path

import cv2
import numpy as np
from scipy import sparse

from .arrays import Array, ramp, unit

# Vertex ranges of ICT-FaceKit. Teeth, gums and its own oversized eyeballs are not drawn.
SKIN_END, MOUTH_END, SOCKETS_END = 11248, 13294, 14062
SCLERA_STARTS, SCLERA_COUNT = (21451, 23021), 770


class Assets:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        model = np.load(folder / "ict_facekit.npz")
        self.whole_neutral_mm: Array = model["neutral"]
        self.neutral_mm = self.whole_neutral_mm[:SOCKETS_END]
        self.identities_mm: Array = model["identity"].astype("f4")
        offsets_mm = model["expression"][:, :SOCKETS_END].astype("f4")
        self.expressions_mm: dict[str, Array] = dict(zip(model["expression_names"], offsets_mm, strict=True))
        self.eye_ring: Array = model["eye_ring"][:SOCKETS_END]
        self.lid_margins: Array = model["lid_margin"]
        self.landmarks: Array = model["landmarks68"]
        self.skins = sorted(path.stem for path in folder.glob("skin/*.jpg"))
        self.rooms = sorted(path.stem for path in folder.glob("hdri/*.hdr"))
        self._build_topology(model["tris"], model["tri_uv"], model["uv"])
        # The model's lower lid follows a downward look less than a real one does.
        for side in "LR":
            self.expressions_mm[f"eyeLookDown_{side}"] *= 1 + 0.6 * ramp(33, 31, self.neutral_mm[:, 1:2])

    def _build_topology(self, triangles: Array, triangle_uvs: Array, uvs: Array) -> None:
        x_mm, y_mm, _ = self.whole_neutral_mm[triangles].mean(1).T
        under_shirt = (y_mm < -160) | ((y_mm < -100) & (abs(x_mm) > 78))
        drawn = (triangles < SOCKETS_END).all(1) & ~under_shirt
        self.triangles = triangles[drawn]
        # OpenGL wants one UV a vertex, so vertices on a seam are drawn twice.
        corners = np.c_[self.triangles.ravel(), triangle_uvs[drawn].ravel()]
        pairs, inverse = np.unique(corners, axis=0, return_inverse=True)
        self.drawn_vertices, self.drawn_uvs = pairs[:, 0], uvs[pairs[:, 1]]
        self.drawn_triangles = inverse.reshape(-1, 3).astype("i4")
        owners = np.repeat(np.arange(len(self.triangles)), 3)
        self._incidence = sparse.csr_matrix(
            (np.ones(len(owners), "f4"), (self.triangles.ravel(), owners)), (SOCKETS_END, len(self.triangles))
        )

    def normals(self, vertices_mm: Array) -> Array:
        first, second, third = (vertices_mm[corner] for corner in self.triangles.T)
        return unit(self._incidence @ np.cross(second - first, third - first))

    def skin(self, name: str) -> Array:
        """Linear RGB albedo."""
        return np.asarray((self._read(f"skin/{name}.jpg") / np.float32(255)) ** 2.2)

    def room(self, name: str) -> Array:
        """Linear RGB radiance, equirectangular."""
        return cv2.resize(self._read(f"hdri/{name}.hdr"), (512, 256), interpolation=cv2.INTER_AREA)

    def _read(self, name: str) -> Array:
        image = cv2.imread(str(self.folder / name), cv2.IMREAD_UNCHANGED)
        if image is None:
            raise FileNotFoundError(self.folder / name)
        return image[..., ::-1]
