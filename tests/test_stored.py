"""Files in each format that has been released. Never regenerate them: every later version must open them."""

from pathlib import Path

import pytest

from tests.support import gazepipe, rows

STORED = Path(__file__).with_name("stored")


def test_a_version_1_profile_and_edge_give_the_points_that_they_gave(tmp_path):
    replay = f"limbus={STORED / 'limbus-1.edge'}"
    gazepipe(
        "run", "webcam", "--profile", STORED / "profile-1.json", "--replay", replay, "--output", tmp_path / "g.csv"
    )
    points = [float(row[name]) for row in rows(tmp_path / "g.csv") for name in ("x_raw", "y_raw")]
    assert points == pytest.approx([0.754, 0.4306, 0.0587, 0.1976], abs=0.01)
