from gazepipe.calibration.profiles import named_path
from tests.support import SAMPLE, contents, gazepipe


def test_a_bare_name_is_a_saved_profile_unless_the_folder_has_that_file(tmp_path):
    (here := tmp_path / "here").mkdir()
    gazepipe("calibrate", "webcam", "--input", SAMPLE / "calibration", "--profile", "ann", cwd=here)
    assert (contents(here), named_path("ann").is_file()) == ({}, True)
    run = "run", "webcam", "--input", SAMPLE / "test", "--profile"
    assert "Did you mean 'ann'" in gazepipe(*run, "anne", status=2, cwd=here).stderr
    assert str(here / "ann") in gazepipe(*run, "./ann", status=2, cwd=here).stderr
    (here / "ann").write_text("notes")
    assert "ann is not a profile" in gazepipe(*run, "ann", status=2, cwd=here).stderr


def test_profiles_are_listed_renamed_deleted_and_restored():
    assert "None is saved" in gazepipe("profiles").stdout
    (folder := named_path("ann").parent).mkdir(parents=True)
    for name in ("ann", "ann.old1", "bob"):
        (folder / f"{name}.json").write_text(name)
    before = contents(folder)
    for words, refusal in (
        (("rename", "ann", "bob"), "already a profile"),
        (("rename", "ann", "../cy"), "cannot name"),
        (("delete", "anne"), "Did you mean 'ann'"),
        (("restore", "bob"), "no earlier version"),
    ):
        assert refusal in gazepipe("profiles", *words, status=2).stderr
    assert contents(folder) == before

    gazepipe("profiles", "rename", "ann", "cy")
    gazepipe("profiles", "delete", "cy")
    bob, cy, _ = gazepipe("profiles").stdout.splitlines()
    assert (bob.split()[0], " ".join(cy.split())) == ("bob", "cy deleted 2 earlier versions")
    for text in ("ann", "ann.old1", "ann"):
        gazepipe("profiles", "restore", "cy")
        assert named_path("cy").read_text() == text
