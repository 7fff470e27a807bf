"""The right face and the right eye, with the camera wherever it fits. All of these people are rendered."""

import cv2
import pytest

from gazepipe import InputError, Tracker
from tests.operators.test_face import faces_in
from tests.support import sample_frames


@pytest.fixture(scope="module")
def frames():
    return sample_frames(count=24)


@pytest.mark.parametrize("region", [[0.4, 0, 1, 1], [0.5, 0.5, 0.5, 0.5]], ids=["a box", "a click"])
def test_a_region_chooses_the_smaller_face(frames, region):
    x, y = faces_in(frames[:1])[0].head.centre_px.astype(int)
    crowded = frames[0].copy()
    crowded[:, :400] = cv2.resize(frames[0][y - 200 : y + 250, x - 125 : x + 125], (400, 720))
    assert faces_in([crowded])[0].head.centre_px[0] < 400
    tracker = Tracker(settings={"face.region": region})
    (packet,) = tracker.packets(tracker.prepare([crowded]))
    assert packet.values["face"].head.centre_px == pytest.approx((x, y), abs=4)


@pytest.mark.parametrize("region", [[0.8, 0, 0.2, 1], [0, 0, 640, 480], [0.5, 0.5]])
def test_a_region_that_is_not_one_is_refused(region):
    with pytest.raises(InputError, match="region cannot be"):
        Tracker(settings={"face.region": region})


@pytest.mark.parametrize(("eye", "other"), [("left", "right"), ("right", "left")])
def test_a_chosen_eye_gives_the_point_alone(frames, eye, other):
    both, one = (list(Tracker(settings={"mapper.eye": each}).track(frames[:6])) for each in ("both", eye))
    assert [point.x_raw for point in one] == [getattr(point, f"{eye}_x") for point in both]
    assert {getattr(point, f"{other}_x") for point in one} == {None}
