import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from gazepipe import InputError
from gazepipe.calibration.profiles import named_path, profile_path, saved_names
from gazepipe.formats.profile import Profile
from gazepipe.operators.messages import Gaze
from gazepipe.tracking.live.options import Options
from gazepipe.tracking.live.preferences import Preferences
from gazepipe.tracking.live.saved_profiles import rename_profile, restore_profile
from gazepipe.tracking.live.workspace import Workspace
from tests.app.studio.actors import PERSON
from tests.support import SAMPLE, wait_until


def test_a_name_finds_a_saved_profile_and_every_path_stays_a_path(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (config / "profiles").mkdir(parents=True)
    named_path("ann").touch()
    assert profile_path("ann") == profile_path(Path("ann")) == config / "profiles/ann.json"
    assert profile_path("bob") == config / "profiles/bob.json"
    assert profile_path(profile_path("./ann")) == tmp_path / "ann"
    for path in ("ann.json", "../ann", tmp_path / "ann"):
        assert profile_path(path) == Path(path)
    (tmp_path / "ann").touch()
    assert profile_path("ann") == Path("ann")


@pytest.mark.parametrize("name", ["..", "a/b", "a\\b", "C:a", "a\n", "CON", "a" * 49, " a", "<i>", "a\0"])
def test_a_name_cannot_leave_its_folder(name):
    with pytest.raises(InputError, match="cannot name a profile"):
        named_path(name)


def test_a_restart_loads_the_last_profile_but_only_for_its_own_camera(profile):
    first = Workspace(Options(inputs="63"))
    assert first.task == "setup"
    first.keep("ann", Profile.load(profile))

    again = Workspace(Options(drift=True))
    assert (again.profile_name, again.task) == ("ann", "drift")
    assert again.cameras.offers[again.arrangement.picks["camera"]].given == "63"
    assert Workspace(Options(inputs=str(PERSON))).profile_name is None
    with pytest.raises(InputError, match="Did you mean 'ann'"):
        Workspace(Options(profile="anne"))


def test_a_file_or_a_stream_is_known_by_its_place_and_not_by_its_password(profile, config):
    Workspace(Options(inputs="rtsp://ann:hunter2@127.0.0.1/1")).keep("ann", Profile.load(profile))
    inputs = "rtsp://ann:changed@127.0.0.1/1", "rtsp://ann:hunter2@127.0.0.1/2", str(PERSON), "0"
    assert [Workspace(Options(inputs=each)).profile_name for each in inputs] == ["ann", None, None, None]
    assert "hunter2" not in (config / "studio.json").read_text()


def test_a_profile_from_a_recording_finds_its_graph(profile):
    workspace = Workspace(Options("asgaze", str(PERSON)))
    named_path("ann").parent.mkdir(parents=True)
    named_path("ann").write_bytes(profile.read_bytes())
    with closing(workspace):
        workspace.use_profile("ann")
    assert (workspace.arrangement.graph, workspace.profile_name) == ("webcam", "ann")
    assert Workspace(Options(inputs=str(PERSON), profile=str(profile))).profile_name == "profile.json"


def test_an_earlier_version_comes_back_with_its_own_camera(profile):
    first = Profile.load(profile)
    for number, version in (("62", first), ("63", replace(first, targets=first.targets[:9]))):
        Workspace(Options(inputs=number)).keep("ann", version)
    rename_profile("ann", "bob")
    for number in ("62", "63"):
        restore_profile("bob")
        assert (Preferences.load().profile, Preferences.load().setups["bob"].cameras) == ("bob", {"camera": number})


def test_a_camera_that_is_absent_at_the_start_is_picked_up(tmp_path, monkeypatch):
    monkeypatch.setattr("gazepipe.tracking.live.shared_source.RETRY_S", 0.02)
    workspace = Workspace(Options(inputs=str(tmp_path / "late.mp4")))
    try:
        workspace.restart()
        wait_until(lambda: "There is no file" in workspace.trouble)
        shutil.copy(PERSON / "main.mp4", tmp_path / "draft").rename(tmp_path / "late.mp4")
        wait_until(lambda: workspace.runner.packet and not workspace.trouble)
    finally:
        workspace.close()


def test_multiview_is_offered_for_two_cameras():
    videos = {"desk": str(SAMPLE / "test/main.mp4"), "shelf": str(SAMPLE / "calibration/main.mp4")}
    with closing(Workspace(Options("multiview", videos))) as workspace:
        workspace.restart()
        assert list(workspace.arrangement.picks) == ["desk", "shelf"]
        assert wait_until(lambda: (packet := workspace.runner.packet) and isinstance(packet.values["smooth"], Gaze))


def test_a_profile_that_changed_on_disk_is_not_written_over(profile):
    first = Profile.load(profile)
    with closing(Workspace(Options(inputs=str(PERSON)))) as workspace:
        workspace.keep("ann", first)
        replace(first, targets=first.targets[:9]).save(path := named_path("ann"))
        newer = path.read_bytes()
        with pytest.raises(InputError, match="has changed since"):
            workspace.amend(first)
        workspace.refresh_profile()
        assert (path.read_bytes(), len(workspace.tracker.profile.targets)) == (newer, 9)
        workspace.amend(first)
    assert path.with_name("ann.old2.json").read_bytes() == newer
    assert saved_names() == ["ann"]


def test_two_studios_keep_each_others_settings(profile):
    sessions = {name: Workspace(Options(inputs="63")) for name in ("ann", "bob")}
    for name, workspace in sessions.items():
        workspace.keep(name, Profile.load(profile))
    assert (list(Preferences.load().setups), Preferences.load().profile) == (["ann", "bob"], "bob")


@pytest.mark.parametrize("text", ['{"profile": "an', "[]", '{"setups": 1}'])
def test_damaged_settings_are_set_aside(config, caplog, text):
    config.mkdir(exist_ok=True)
    (config / "studio.json").write_text(text)
    assert Preferences.load() == Preferences()
    assert (config / "studio.old1.json").read_text() == text
    assert "studio.old1.json" in caplog.text
