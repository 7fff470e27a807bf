import json

import pytest

from gazepipe import InputError
from gazepipe.calibration.procedure import Calibration
from gazepipe.formats.profile import Profile
from gazepipe.pipeline.files import replacing
from gazepipe.pipeline.runtime.local import run

CHAIN = """
    nodes:
      count:  {op: toy:Count, frames: 6}
      even:   {op: toy:Even, in: count}
      first:  {op: toy:Shift, in: even}
      add:    {op: toy:Add, in: first, amount: 7}
      second: {op: toy:Shift, in: add}
"""


def calibrated(graph):
    calibration = Calibration(graph)
    packets = list(run(calibration.front))
    return calibration.profile(packets, [packet.stamp.frame + 100 for packet in packets])


def test_learners_are_fitted_in_graph_order_and_come_back_from_the_file(load, tmp_path):
    graph = load(CHAIN)
    calibrated(graph).save(tmp_path / "p")
    profile = Profile.load(tmp_path / "p")
    assert {name: learned.state for name, learned in profile.nodes.items()} == {"first": 100, "second": -7}
    assert profile.measurements["even"][:3] == [0, {"reason": "odd"}, 2]
    assert [packet.values["second"] for packet in run(profile.applied_to(graph))][::2] == [100, 102, 104]


def test_an_encoded_profile_is_saved_and_recalled_as_it_was(load, tmp_path):
    profile = calibrated(graph := load(CHAIN))
    profile.encoded().save(tmp_path / "p")
    assert json.loads((tmp_path / "p").read_text())["measurements"] == profile.measurements
    assert Profile.load(tmp_path / "p") == profile
    assert Calibration(graph).recall(profile.encoded(), int) == Calibration(graph).recall(profile, int)


def test_a_profile_holds_no_picture(load):
    graph = load(
        "nodes:\n  n: {op: toy:Count}\n  paint: {op: toy:Paint, in: n}\n  learn: {op: toy:Memorise, in: paint}"
    )
    profile = calibrated(graph)
    assert profile.nodes["learn"].state == 20
    assert profile.measurements == {}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda document: document.update(version=99), "version 99"),
        (lambda document: document.pop("nodes"), "damaged"),
        (lambda document: document["nodes"].pop("second"), "lacks the node 'second'"),
        (lambda document: document["nodes"]["first"].update(state="text"), "'first' is damaged"),
        (lambda document: document.update(targets=[{"__array__": [1], "dtype": "O"}]), "damaged"),
    ],
)
def test_a_wrong_profile_is_refused(load, tmp_path, change, words):
    graph, path = load(CHAIN), tmp_path / "p"
    calibrated(graph).save(path)
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=words):
        Profile.load(path).applied_to(graph)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "p").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "p") as draft:
        draft.write_text("half")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("p", "old")]


def test_calibration_leaves_a_graphs_sinks_alone(load, tmp_path):
    graph = load(f"{CHAIN}      log: {{op: toy:Log, in: second, path: {tmp_path / 'log'}}}")
    assert set(calibrated(graph).nodes) == {"first", "second"}
    assert graph.output == "second"
    assert not (tmp_path / "log").exists()
