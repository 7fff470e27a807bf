"""Decides which face in the picture to follow."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ..geometry import Array
from ..messages import Frame
from .detector import Detector
from .landmarks import Mesh
from .motion import has_moved
from .region import Region
from .search import Search
from .square import Square
from .track import Carrier, Track
from .verification import STRANGER_BELOW, SURE_ABOVE

LOYAL_FRAMES = 900  # for so long, a lost face is not given up for a bystander
MOTION_PERIOD_S, DOUBT_PERIOD_S, NEWCOMER_PERIOD_S = 0.3, 1, 0.25
PASSED_OVER_S = 0.5  # for so long, a face that was not taken costs no mesh
IDLE_PACE = 0.1  # of the search, where nothing has changed and a face is being followed
# A face's score is its likeness, and these. A rival must beat the face that is followed by the margin.
STRANGER_SCORE, MOVING_SCORE, FAMILIAR_PLACE_SCORE, MARGIN_SCORE = -1, 0.4, 0.1, 0.15
Likeness = Callable[[Array], float]  # of these landmarks' face to the calibrated one


class FaceTracker:
    """Follows one face. It looks for another while it has none, or has a stranger's or one that does not move."""

    effort = 1
    live = False  # a long search would then cost frames
    _earlier: Array | None  # the picture that motion is judged against
    _last_seen: tuple[Array, Square] | None  # the last picture with our face in it, and where

    def __init__(self, folder: Path, provider: str, carrier: Carrier | None = None) -> None:
        self._detector, self._mesh, self._carrier = Detector(folder, provider), Mesh(folder, provider), carrier
        self.reset()

    def reset(self, region: Region | None = None, place: Square | None = None) -> None:
        """`place` is the face's square in calibration, in a picture that is 1 wide."""
        self._region, self._place = region, place
        self.track: Track | None = None  # of the face in the last frame
        self._tracks: list[Track] = []
        self._size_px = 0, 0
        self._frames_lost, self._earlier_t, self._glanced_t = 0, -math.inf, -math.inf

    def landmarks_px(self, frame: Frame, t: float = 0, likeness: Likeness | None = None) -> Array | None:
        """Returns the x, y and depth of each landmark, or None if there is no face."""
        image = frame.image
        if (size_px := (image.shape[1], image.shape[0])) != self._size_px:
            self._resize(size_px)
        if self._earlier is not None and np.may_share_memory(self._earlier, image):
            self._earlier = self._last_seen = None  # the caller fills one array again and again
        self.track = self._choose(frame, t, likeness)
        if abs(t - self._earlier_t) >= MOTION_PERIOD_S:
            for track in (each for each in self._tracks if not each.has_just_moved(t)):
                self._check_motion(track, frame.image, t)
            self._earlier, self._earlier_t = image, t
        return self.track.landmarks_px if self.track else None

    def _resize(self, size_px: tuple[int, int]) -> None:
        for track in self._tracks:
            track.rescale(size_px[0] / self._size_px[0])
        self._size_px, self._known = size_px, self._place and self._place.scaled(size_px[0])
        self._search = Search(size_px, self._known, 1 if self.live else self.effort)
        self._seen: list[tuple[Square, float]] = []  # the faces that the search has lately given, and when
        self._earlier = self._last_seen = None

    def _choose(self, frame: Frame, t: float, likeness: Likeness | None) -> Track | None:
        if (track := self.track) and not track.follow(frame):
            self._note_loss(track)
            track = None
        if track is None or track.likeness < STRANGER_BELOW:
            track = self._best(track, self._new_tracks(frame, t, [track] if track else []), frame, t, likeness)
        elif track.is_still(t) and not self._check_motion(track, frame.image, t):
            track = self._best(track, self._new_tracks(frame, t, [track], IDLE_PACE), frame, t, likeness)
        elif track.likeness < SURE_ABOVE:
            track = self._best(track, self._glance(frame, t, [track], DOUBT_PERIOD_S), frame, t, likeness)
        self._tracks, self._frames_lost = ([track], 0) if track else ([], self._frames_lost + 1)
        if track:
            self._last_seen = (frame.image, track.square) if track.likeness >= STRANGER_BELOW else None
        return track

    def _note_loss(self, track: Track) -> None:
        self._search.restart(track.square)
        self._seen = []

    def _best(
        self, track: Track | None, rivals: Iterable[Track], frame: Frame, t: float, likeness: Likeness | None
    ) -> Track | None:
        best_score = self._score(track, moving=not track.is_still(t)) + MARGIN_SCORE if track else -math.inf
        lost = track is None
        for rival in rivals:
            if likeness:
                rival.likeness = likeness(rival.landmarks_px)
                self._search.spend(1)
            known = bool(likeness) and rival.likeness >= SURE_ABOVE
            if lost and self._is_bystander(rival.square, frame.image, known=known):
                continue
            if (score := self._score(rival, moving=self._check_motion(rival, frame.image, t))) > best_score:
                track, best_score = rival, score
                if rival.likeness >= SURE_ABOVE and (not self._known or self._known.overlaps(rival.square)):
                    self._search.rest()
                    break
        return track

    def _check_motion(self, track: Track, image: Array, t: float) -> bool:
        if moved := self._earlier is not None and has_moved(track.square, self._earlier, image):
            track.note_motion(t)
        return moved

    def _score(self, track: Track, *, moving: bool) -> float:
        familiar = self._known is not None and self._known.overlaps(track.square)
        stranger = track.likeness < STRANGER_BELOW
        return track.likeness + STRANGER_SCORE * stranger + MOVING_SCORE * moving + FAMILIAR_PLACE_SCORE * familiar

    def _glance(self, frame: Frame, t: float, known: list[Track], period_s: float) -> Iterable[Track]:
        """Tries one view of the search, at most once in that period."""
        if abs(t - self._glanced_t) < period_s:
            return ()
        self._glanced_t = t
        return self._new_tracks(frame, t, known, IDLE_PACE, views=1)

    def _new_tracks(
        self, frame: Frame, t: float, known: list[Track], pace: float = 1, views: float = math.inf
    ) -> Iterator[Track]:
        """Gives the faces that this frame's share of the search finds, but for the known ones."""
        self._seen = [(square, seen_t) for square, seen_t in self._seen if abs(t - seen_t) < PASSED_OVER_S]
        taken = [track.square for track in known] + [square for square, _ in self._seen]

        def wanted(square: Square) -> bool:
            chosen = self._region is None or self._region.chooses(square, self._size_px)
            return chosen and not any(each.overlaps(square) for each in taken)

        for count, view in enumerate(self._search.due(frame.image, t, pace), 1):
            squares = [view.square] if view.is_guess else self._detector.faces_in(frame.image, view.square)
            self._search.spend(not view.is_guess)
            for square in filter(wanted, squares):
                runs = self._mesh.runs
                found = self._mesh.take_up(frame.image, square, () if view.is_guess else (2, 1, 3))
                self._search.spend(self._mesh.runs - runs)
                if found and wanted(found.square):
                    taken.append(found.square)
                    self._seen.append((found.square, t))
                    if not (track := Track(self._mesh, self._detector, self._carrier, frame, found, t)).is_clutter:
                        yield track
            if count >= views:
                return

    def _is_bystander(self, square: Square, image: Array, *, known: bool) -> bool:
        """Tells whether a face was there already, while ours was elsewhere.

        A face that the profile knows, or any after a long wait, counts only if it is a picture.
        """
        if self._last_seen is None:
            return False
        last_image, ours = self._last_seen
        if ours.holds(square):
            return False
        if known or self._frames_lost > LOYAL_FRAMES:
            return not has_moved(square, last_image, image)
        self._search.spend(1)
        return any(square.overlaps(each) for each in self._detector.faces_in(last_image, square.surroundings))


class FacesInTurn(FaceTracker):
    """Follows every face, and gives each frame to the next, so that calibration can tell whose eyes follow targets."""

    effort = 3  # so that a recording's first frame gets every view

    def reset(self, region: Region | None = None, place: Square | None = None) -> None:
        super().reset(region, place)
        self._lost: list[Track] = []

    def _choose(self, frame: Frame, t: float, likeness: Likeness | None) -> Track | None:
        waiting = [track for track in self._tracks if not track.is_still(t)] or self._tracks.copy()
        track = None
        while waiting and track is None:
            self._tracks.remove(track := waiting.pop(0))
            if track.follow(frame):
                self._tracks.append(track)
            else:
                self._note_loss(track)
                self._lost.append(track)
                track = None
        for new in self._newcomers(frame, t):
            new.number = len(self._tracks)
            if self._lost:  # most likely someone has come back
                self._lost.remove(old := min(self._lost, key=lambda each: each.square.distance_to(new.square)))
                new.number = old.number
            self._tracks.insert(0 if track else len(self._tracks), new)
            track = track or new
        return track

    def _newcomers(self, frame: Frame, t: float) -> Iterable[Track]:
        if all(track.is_still(t) for track in self._tracks):
            return self._new_tracks(frame, t, self._tracks, IDLE_PACE if self._tracks else 1)
        return self._glance(frame, t, self._tracks, NEWCOMER_PERIOD_S)
