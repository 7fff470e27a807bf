"""The pointer's decisions, with a mouse that only takes notes."""

from concurrent.futures import Future

import numpy as np
import pytest
from screeninfo import Monitor

from bench.accuracy.scan_paths import SCREEN, gaze_at
from gazepipe import InputError
from gazepipe.operators.pointer.chooser import Chooser
from gazepipe.operators.pointer.control import Control
from gazepipe.operators.pointer.layout import Box
from gazepipe.operators.pointer.person import Person
from gazepipe.operators.pointer.screens import Screen, screens_of
from gazepipe.operators.pointer.settings import Settings, recall, remember
from gazepipe.operators.requests import CalibrationError, Outcome, settle
from gazepipe.pipeline import Missing, Stamp
from tests.operators.pointer.user import FPS, User

ERROR_MM = 36  # which holds nine in ten of the frames of a user with 1° of noise and 2° of bias
A, B = 400 + 300j, 1300 + 800j


class Desk(list):
    """Notes what the hands are told, and where. It notes requests too, and leaves them to the test."""

    def __init__(self, user=None, error_mm=ERROR_MM, *, has_switch=False, **settings):
        self.user, self.error_mm, self.asleep_s, self.place_px = user or User(), error_mm, 0, None
        self.remembered, self.views = {}, []
        person = Person([Screen("main", Box(0, 0, 1920, 1080))], 0.04)
        chooser = Chooser(person, Settings(**settings), has_switch=has_switch)
        self.control = Control(person, chooser, self, lambda view: None, self.request, self.remembered.update)

    def play(self, *scripts, **inputs):
        for script in scripts:
            for seen in script:
                gaze = (
                    Missing(seen)
                    if isinstance(seen, str)
                    else gaze_at(seen.real / 1920, seen.imag / 1080, self.error_mm)
                )
                self.user.view = self.control.see(gaze, Stamp(0, self.user.t, self.user.t + self.asleep_s), **inputs)
                self.views.append(self.user.view)
        return self

    def start(self):
        return self.play(self.user.stay(0.5)).user

    def request(self, request):
        self.append(request.do)
        self.asked, self.answer = request, Future()
        return self.answer

    def move(self, point_px):
        self.place_px = point_px

    def click(self, button, count):
        self.append((button, count, self.place_px))

    def hold(self, *, down):
        self.append("down" if down else "up")

    def scroll(self, notches_up):
        self.append(notches_up)

    def press(self, key, modifiers):
        self.append("+".join([*modifiers, key]))


def near(point_px, tolerance_px=12):
    return pytest.approx(point_px, abs=tolerance_px)


def rest(user, point_px, duration_s):
    yield from user.turn_to(point_px)
    yield from user.stay(duration_s)


@pytest.mark.parametrize(("noise_deg", "bias_deg", "margin_px"), [(1, 2, 20), (0.3, 0, 20), (1, 2, 400)])
def test_ten_minutes_of_reading_click_nothing(noise_deg, bias_deg, margin_px):
    desk = Desk(user := User(noise_deg, bias_deg))
    assert not desk.play(user.read(600, margin_px, 1920 - margin_px))


def test_reading_on_a_monitor_beside_the_tabs_opens_nothing():
    desk = Desk(user := User())
    assert not desk.play(user.read(300, 1940, 3000))
    assert {view.tabs and view.tabs[0].text for view in desk.views} == {"click"}


def test_the_same_reading_clicks_where_every_dwell_does():
    desk = Desk(user := User(), every_dwell=True, zoom=False)
    assert len(desk.play(user.read(60, 20, 1900))) > 3


def test_people_who_looked_at_pictures_and_videos_click_nothing(shared):
    desk = Desk()
    assert not desk.play(desk.user.look_as_people_did())


def test_a_dwell_shows_its_progress_at_its_place_and_a_look_away_cancels():
    user = (desk := Desk(User(bias_deg=0), zoom=False)).start()
    desk.play(user.choose("click"), rest(user, A, 0.4), user.turn_to(B))
    rings = [view.ring for view in desk.views if view.ring]
    assert [complex(*ring[:2]) for ring in rings[-9:]] == [near(A, 30)] * 9
    assert rings[0][2] == 2 and rings[-1][2] >= 4
    assert not desk.play(user.stay(0.6))
    assert desk.play(user.stay(9)) == [("left", 1, near(B, 20))]


def test_nothing_is_clicked_while_the_gaze_is_invalid_or_off_the_screen_and_an_action_lapses():
    user = (desk := Desk(zoom=False)).start()
    desk.play(user.choose("click"), rest(user, A, 0.6), user.stay(1, status="no_face"), user.stay(0.3))
    assert not desk.play(rest(user, 900 + 1400j, 7), rest(user, B, 3))


@pytest.mark.parametrize(("error_mm", "lenses"), [(3, 0), (15, 1), (36, 2), (60, 3)])
def test_the_zoom_follows_the_measured_error(error_mm, lenses):
    user = (desk := Desk(User(min(error_mm / 36, 1), min(error_mm / 18, 2)), error_mm)).start()
    assert desk.play(user.click(A)) == [("left", 1, near(A))]
    assert len({view.zoomed for view in desk.views} - {None}) == lenses


def test_a_target_beside_the_tab_is_in_reach_and_a_glance_away_and_back_is_a_jump():
    user = (desk := Desk(User(bias_deg=0))).start()
    desk.play(user.click(1830 + 330j), rest(user, 1750 + 400j, 1), user.turn_to(900 + 400j))
    assert desk.play(rest(user, 1886 + 400j, 1.2)) == [("left", 1, near(1830 + 330j))]
    assert user.view.tabs[0].text == "cancel"


def test_targets_in_the_corners_are_hit():
    user = (desk := Desk()).start()
    corners = [complex(x, y) for x in (12, 1908) for y in (12, 1068)] * 5
    assert desk.play(*map(user.click, corners)) == [("left", 1, near(each)) for each in corners]


def test_the_tab_cancels_the_lens_and_ends_a_drag_and_a_scroll():
    user = (desk := Desk()).start()
    assert not desk.play(user.choose("click"), user.dwell(A), user.choose("cancel"), rest(user, B, 4))
    assert desk.play(user.click(A, "Drag"), user.choose("let go")) == ["down", "up"]
    desk.clear()
    desk.play(
        user.click(900 + 540j, "Scroll"), rest(user, 900 + 950j, 1), rest(user, 900 + 100j, 1), user.choose("stop")
    )
    assert list(dict.fromkeys(np.sign(desk))) == [-1, 1]
    desk.clear()
    assert not desk.play(rest(user, 900 + 950j, 2))


def test_a_switch_stands_in_for_the_dwell():
    user = (desk := Desk(has_switch=True, zoom=False)).start()
    assert not desk.play(rest(user, A, 5))
    assert desk.play(user.stay(1 / FPS), pressed=True) == [("left", 1, near(A, 90))]
    desk.play(user.choose("menu", "Keyboard"))  # by dwell, in case the switch has broken
    assert len(desk.play(rest(user, user.view.tiles[1].box.middle, 3))) == 1
    assert desk.play(user.stay(1 / FPS), pressed=True)[1:] == ["b"]


def test_a_long_blink_clicks_where_the_eyes_were_before_the_lids_came_down():
    user = (desk := Desk(User(0.3, 0), blink=True, zoom=False)).start()
    assert not desk.play(rest(user, A, 9), user.stay(0.3, status="blink"), user.stay(1))
    desk.play(user.turn_to(A + 300j), user.stay(4 / FPS), user.stay(0.8, status="blink"), user.stay(1))
    assert desk == [("left", 1, near(A))]


def test_the_keyboard_types_capitals_shortcuts_and_double_letters():
    user = (desk := Desk()).start()
    desk.play(user.choose("menu", "Keyboard", "More", "Shift", "a-m"), user.type("hello"))
    desk.play(user.choose("Space", "More", "Ctrl", "Move", "123", "7", "Close"), rest(user, A, 3))
    assert desk == ["shift+h", *"ello", "space", "ctrl+7"]


def test_drift_is_corrected_while_paused_however_far_the_gaze_is_off():
    user = (desk := Desk()).start()
    desk.play(user.choose("menu", "Pause"))
    user.slip_px = -350 + 100j
    desk.play(user.stay(3, status="blink"), rest(user, 1344 + 820j, 2), rest(user, 960 + 540j, 1))
    assert desk == ["drift"]
    desk.answer.set_result(None)
    assert desk.play(user.stay(3)) == ["drift"] and user.view.tabs[0].text == "paused"


def test_an_offer_that_is_ignored_or_abandoned_corrects_nothing():
    user = (desk := Desk(User(bias_deg=1))).start()
    for _ in range(50):
        assert not desk.play(user.stay(3, status="blink"), user.read(8, 300, 1500)) and user.view.tabs
    desk.play(user.stay(3, status="blink"), rest(user, 1344 + 820j, 2), rest(user, 960 + 540j, 0.6))
    assert desk.play(rest(user, A, 0.8)) == ["drift", "clear"] and user.view.tabs


def test_too_much_drift_leads_to_a_calibration_and_a_lost_answer_traps_nobody():
    user = (desk := Desk(User(bias_deg=0))).start()
    desk.play(user.choose("menu", "Fix drift"), rest(user, 1344 + 820j, 2), rest(user, 960 + 540j, 1))
    desk.answer.set_exception(CalibrationError("too far"))
    desk.play(user.stay(60, lambda: user.view.tabs))
    assert desk.count("collect") == 2 and user.view.tabs


def test_a_monitor_that_cannot_be_calibrated_is_left_out_and_a_poor_fit_is_repeated():
    desk, errors_deg, surfaces = Desk(), [6, 1], []
    desk.control.use([Screen("main", Box(0, 0, 1920, 1080)), Screen("tv", Box(1920, 0, 1920, 1080))])
    desk.control.due = "calibration"
    while not desk.play(desk.user.stay(0.2)).user.view.tabs:
        if desk.asked.do == "fit" and not desk.answer.done():
            desk.answer.set_result(Outcome(10, errors_deg.pop(0), [], SCREEN))
        elif desk.asked.do == "collect" and not desk.answer.done():
            surfaces.append(name := getattr(desk.asked.surface, "name", "main"))
            settle(desk.answer, CalibrationError("No face was seen.") if name == "tv" else None)
    assert surfaces == ["main"] * 9 + ["tv"] * 2 + ["main"] * 18
    assert desk.control.due is None


@pytest.mark.parametrize(
    ("status", "duration_s", "asleep_s", "offered"),
    [("no_face", 10, 0, False), ("no_face", 40, 0, True), ("no_camera", 3, 0, True), ("no_face", 3, 3600, True)],
)
def test_a_person_who_returns_is_offered_a_correction(status, duration_s, asleep_s, offered):
    user = (desk := Desk()).start()
    desk.asleep_s = asleep_s
    desk.play(user.stay(duration_s, status=status))
    assert user.view.tabs[0].text == status.replace("_", " ")
    desk.play(user.stay(0.5))
    assert bool(user.view.dot_px) == offered


def test_the_real_mouse_ends_a_drag_and_holds_the_pointer_back_for_three_seconds():
    user = (desk := Desk()).start()
    desk.play(user.click(A, "Drag")).play(user.stay(1), mouse_moved=True)
    assert desk.play(rest(user, B, 2.5)) == ["down", "up"] and desk.place_px == near(A)
    assert desk.play(user.stay(1)).place_px == near(B, 100)


def test_the_real_mouse_takes_a_first_calibration_off_the_screen_until_later():
    desk = Desk()
    desk.control.due, user = "calibration", desk.user
    assert desk.start().view.dot_px
    desk.play(user.stay(0.1), mouse_moved=True).play(user.stay(19))
    assert not user.view.sheet
    desk.play(user.stay(2))
    assert user.view.dot_px


def test_the_menus_settings_take_effect_and_are_remembered(tmp_path):
    user = (desk := Desk()).start()
    desk.play(user.choose("menu", "Settings", "Slower", "Zoom", "Every dwell clicks", "Move the tabs", "Close"))
    assert desk.play(rest(user, A, 0.6), rest(user, B, 4)) == [("left", 1, near(B, 100))]
    assert user.view.tabs[0].box.left == 0
    remember(path := tmp_path / "new" / "pointer.json", desk.remembered)
    assert recall(path) == Settings(dwell_s=1.2, zoom=False, every_dwell=True, on_left=True)


def test_damaged_settings_are_set_aside_and_newer_ones_refused(write):
    for text in ("{", "[]", '{"dwell_s": 0}'):
        assert recall(path := write(text, "pointer.json")) == Settings()
    assert path.with_name("pointer.old1.json").read_text() == "{"
    with pytest.raises(InputError, match="version"):
        recall(write('{"version": 2}', "pointer.json"))


def test_monitors_become_surfaces_with_the_sizes_that_can_be_believed():
    monitors = [
        Monitor(0, 0, 1920, 1080, 160, 90, "DP-1"),
        Monitor(0, 0, 1920, 1080, 531, 299, "mirror"),
        Monitor(1920, 0, 1080, 1920, 531, 299, "upright"),
    ]
    assert [(each.name, each.size_mm) for each in screens_of(monitors, None, "main")] == [
        ("main", None),
        ("upright", (299, 531)),
    ]
    assert [(each.name, each.box.left) for each in screens_of(monitors, 3, "desk")] == [("desk", 1920)]
