"""A profile is used with the weights that made it, or not at all."""

import shutil
from dataclasses import replace
from hashlib import sha256

import pytest

from gazepipe import InputError, Tracker
from gazepipe.calibration.clicks import ClickLearner, Example, without_clicks
from gazepipe.calibration.procedure import Calibration
from gazepipe.formats.profile import Profile
from gazepipe.formats.weights import weight_digests, with_weights
from gazepipe.models.eye import WEIGHTS
from gazepipe.operators.messages import Rays
from gazepipe.operators.sources.recording_format import read_targets
from gazepipe.pipeline import Operator
from gazepipe.tracking.provenance import run_record
from tests.support import ROOT, SAMPLE, mean_error_mm, sample_frames

RELEASED = ROOT / "tests/stored/0.2.0/profile.json"  # of the sample's person
RELEASED_ERROR_MM = 21.3  # that 0.2.0 had with it


@pytest.fixture
def own(tmp_path):
    """The level network, with a doc string that makes it another file."""
    (tmp_path / "mine.onnx").write_bytes(WEIGHTS.read_bytes() + b"\x32\x01x")
    return {"segment.model": tmp_path / "mine.onnx"}


def test_a_released_profile_tracks_as_well_as_it_did():
    assert mean_error_mm(Tracker(profile=RELEASED).track(SAMPLE / "test")) < 1.05 * RELEASED_ERROR_MM


def test_a_profile_keeps_the_built_in_weights_that_made_it(caplog):
    def points(**options):
        return next(Tracker(profile=RELEASED, **options).track(SAMPLE / "test"))[:4]

    assert points(settings={"segment.model": "steep", "face.head": "mesh"}) == points()
    assert "made with eye.onnx, so those weights are used" in caplog.text


def test_a_profile_of_the_steep_weights_alone_takes_no_close_ups():
    steep = Tracker("asgaze", settings={"segment.model": "steep"}).graph
    assert with_weights(Tracker("asgaze").graph, weight_digests(steep)).nodes["segment"].build().model == "steep"


def test_a_current_profile_draws_no_warning(profile, caplog):
    assert next(Tracker(profile=profile).track(sample_frames(count=1))).valid
    assert not caplog.text


def test_a_users_weights_and_their_profile_go_only_together(profile, own, tmp_path):
    tracker, frames = Tracker(settings=own), sample_frames(count=1)
    tracker.calibrate(SAMPLE / "calibration")
    tracker.save(tmp_path / "mine.json")
    moved = shutil.copy(own["segment.model"], tmp_path / "renamed.onnx")
    assert next(Tracker(profile=tmp_path / "mine.json", settings={"segment.model": moved}).track(frames)).valid
    with pytest.raises(InputError, match=r"other weights.*mine.onnx"):
        next(Tracker(profile=tmp_path / "mine.json").track(frames))
    with pytest.raises(InputError, match=r"measures with mine.onnx"):
        next(Tracker(profile=profile, settings=own).track(frames))


def test_clicks_and_forgetting_them_keep_a_released_profiles_weights_and_measurements():
    released, tracker = Profile.load(RELEASED), Tracker(profile=RELEASED)
    calibration = Calibration(tracker.prepare(SAMPLE / "test"))
    learner, frames = ClickLearner(calibration, released), list(tracker.packets(calibration.front))
    targets = read_targets(SAMPLE / "test")
    # Every click is off by the same step, as after the screen has moved, so that a new fit is sure to win.
    clicks = [Example(replace(to, x=to.x + 0.08, sigma_mm=26), [frames[n]]) for n, to in targets.items()]
    assert learner.update(clicks)
    forgotten = without_clicks(learner.profile)
    assert learner.profile.weights == forgotten.weights == released.weights
    assert len(forgotten.measurements["limbus"]) == len(released.measurements["limbus"]) == 78
    assert forgotten.nodes is released.nodes


class Undeclared(Operator):
    """A user's operator that names its weights, and says no more of them."""

    checkpoint: str

    def process(self, rays: Rays) -> Rays:
        return rays


def test_a_users_own_operator_is_tied_to_its_weights_and_to_their_external_data(tmp_path, load):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    model = onnx.load(WEIGHTS)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.onnx.data")
    (tmp_path / "late.pt").write_bytes(b"after the last node that learns")
    graph = load(f"""
        nodes:
          rays:   {{op: 'tests.calibration.simulated_person:NoRays'}}
          mine:   {{op: '{__name__}:Undeclared', in: rays, checkpoint: {tmp_path / "m.onnx"}}}
          mapper: {{op: mapper, in: mine}}
          late:   {{op: '{__name__}:Undeclared', in: rays, checkpoint: {tmp_path / "late.pt"}}}
    """)
    digests = {name: sha256((tmp_path / name).read_bytes()).hexdigest() for name in ("m.onnx", "m.onnx.data")}
    assert weight_digests(graph) == digests
    assert run_record(Tracker(), graph)["weights"].keys() == {*digests, "late.pt"}
    with_weights(graph, digests)
    with_weights(graph, {})  # a profile of 0.2.0 did not note them
    (tmp_path / "m.onnx.data").write_bytes(b"trained for longer")
    with pytest.raises(InputError, match=r"made with the weights m.onnx.data"):
        with_weights(graph, digests)
