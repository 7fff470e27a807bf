import shlex

from gazepipe.operators.sources.recording_format import read_description
from tests.app.studio.actors import GLANCES, tab
from tests.support import gazepipe, rows, wait_until

HEAT = "([x, y]) => heat.getContext('2d').getImageData(x * heat.width, y * heat.height, 1, 1).data[3]"


def test_another_graph_starts_with_a_clean_page(browser, machine, save):
    machine.plug("Desk")
    save("ann")
    machine.look_at(GLANCES[1])
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        wait_until(lambda: page.evaluate(HEAT, GLANCES[1]) > 100)
        page.wait_for_selector("#flow text:text('eyeball')")
        page.click("#to-setup")
        page.select_option("#graph", "tricam")  # it lacks cameras, so it draws nothing of its own
        page.wait_for_selector("#hint:has-text('needs 3 cameras')")
        page.click("#to-watch")
        assert (page.evaluate(HEAT, GLANCES[1]), page.locator("#flow *, #trail *").count()) == (0, 0)


def test_a_held_key_makes_one_recording_which_is_listed_with_the_command_that_replays_it(
    browser, machine, save, tmp_path
):
    machine.plug("Desk")
    save("ann")
    machine.look_at(GLANCES[1])
    folder = tmp_path / "my recordings"
    with machine.serving("studio", "--recordings", folder) as studio, tab(browser, studio.link) as page:

        def record():
            page.wait_for_selector("#status.good")
            for _ in range(12):
                page.keyboard.down("r")
                page.wait_for_timeout(80)
            page.keyboard.up("r")
            page.click("#recording")

        record()
        command = page.inner_text("#recording-list code")
        assert len(list(folder.iterdir())) == 1
        gazepipe("profiles", "delete", "ann")
        page.wait_for_selector("#profile:empty", state="attached")
        record()
        page.wait_for_selector("#recording-list li:nth-child(2)")
    assert [read_description(each).size_known for each in sorted(folder.iterdir())] == [True, False]
    gazepipe(*shlex.split(command)[1:], cwd=tmp_path)
    last = rows(next(tmp_path.glob("*.csv")))[-1]
    assert max(abs(float(last[axis]) - truth) for axis, truth in zip("xy", GLANCES[1], strict=True)) < 0.06
