"""Follows a page of the manual as its reader would: block by block, in an empty folder, at a machine with a camera."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import textwrap
from contextlib import ExitStack

from tests.app.studio.machine import Machine
from tests.reader_files import HAS_ALREADY
from tests.scripted import only_loopback
from tests.support import ROOT, desktop, lines, started, wait_until

GUIDES = (ROOT / "README.md").read_text().partition("## Guides")[2].partition("\n## ")[0]
PAGES = ["README.md", *re.findall(r"docs/[\w-]+\.md", GUIDES)]
BLOCK = re.compile(r'^( *)```(\w*)(?: title="(.+?)")?\n(.*?)^\1```', re.MULTILINE | re.DOTALL)
# The wheel's install stands for a page's first steps, and test_experiments.py runs the example in PsychoPy.
RUN_ELSEWHERE = re.compile(
    r"""sudo apt|python3? -m venv|source |pip install ["']?\.|python examples/psychopy|.*pytest"""
)
UNTIL_STOPPED = re.compile(r"--input 0|^gazepipe (studio|pointer(?!.*at-login)|label(?!.*--input))")
# Nobody sits through a calibration, which the studio's own tests do; and the doctor finds this machine's camera slow.
ENDS_WITH_1 = re.compile(r"gazepipe (calibrate.*--input 0|doctor)")
FRAMES_AT_WORK, PATIENCE_S = 36, 240


def follow(page, environment, folder):
    with ExitStack() as stack:
        reader = Reader(stack, environment, folder)
        HAS_ALREADY.get(page, lambda _: None)(reader.home)
        for _, language, title, indented in BLOCK.findall((ROOT / page).read_text()):
            text = textwrap.dedent(indented)
            if title:
                (reader.home / title).write_text(text)
            elif language == "python":
                reader.run_script(text)
            elif language != "text":
                assert not language, f"nothing runs this block: {text}"
                for line in text.replace("\\\n", "").splitlines():
                    reader.type(line)
        for log in reader.listeners:
            wait_until(log.read_text, PATIENCE_S)
            assert "Traceback" not in log.read_text()


class Reader:
    def __init__(self, stack, environment, folder):
        self._stack, self._folder, self.home, self.listeners = stack, folder, folder / "home", []
        self.home.mkdir()
        Machine(folder).plug("Desk Cam")
        site = f"import sys; sys.path.append({str(ROOT)!r}); import tests.reader_site"
        (next(environment.glob("lib/*/site-packages")) / "sitecustomize.py").write_text(site)
        # The pages name fixed ports, so each has a network of its own.
        network = stack.enter_context(started("-c", "echo; exec sleep infinity", command="sh", prefix=only_loopback()))
        network.stdout.readline()
        self._prefix = ["nsenter", f"--net=/proc/{network.pid}/ns/net"]
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "PYTHON"))}
        self._variables |= {
            "PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "DISPLAY": stack.enter_context(desktop()),
            "BROWSER": shutil.which("true"),
            "PYTHONUNBUFFERED": "1",
            "PIP_NO_INDEX": "1",
            "READERS_MACHINE": str(folder),
        }

    def type(self, line):
        words = shlex.split(line, comments=True)
        if not words or RUN_ELSEWHERE.match(line):
            return
        (frames := self._folder / "frames").write_text("")
        process, log = self._start(["python", "-m", *words] if words[0] == "pip" else words)

        def is_at_work():
            if table := re.search(r"--output (\S+\.csv)", line):
                return len(frames.read_text()) > FRAMES_AT_WORK and len(lines(self.home / table[1])) > 10
            return len(frames.read_text()) > FRAMES_AT_WORK or "http://127" in log.read_text()

        if UNTIL_STOPPED.search(line):
            wait_until(lambda: process.poll() is not None or is_at_work(), PATIENCE_S)
            assert process.poll() is None, f"{line}\n{log.read_text()}"
            process.send_signal(signal.SIGINT)
        self._finish(process, log, line, status=int(bool(ENDS_WITH_1.match(line))))

    def run_script(self, text):
        (self.home / "script.py").write_text(text)
        process, log = self._start(["python", "script.py"])
        if "while True" in text:
            self.listeners.append(log)
        else:
            self._finish(process, log, text)

    def _start(self, words):
        log = self._folder / f"{len(list(self._folder.glob('*.log')))}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*self._prefix, *words], cwd=self.home, env=self._variables, stdout=file, stderr=subprocess.STDOUT
            )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process, log

    def _finish(self, process, log, text, status=0):
        assert process.wait(PATIENCE_S) == status, f"{text}\n{log.read_text()}"
        assert not re.search("Traceback|does not provide the extra", log.read_text()), f"{text}\n{log.read_text()}"
