import sys

from tests.outputs.scripted import script
from tests.support import SAMPLE, need, started

VERBS = """
from gazepipe.app.cli import app
for line in (
    "run {graph} --output g.csv --output g.jsonl --output g.parquet --events e.csv"
    " --output sub-1_task-a_recording-a_physio.tsv.gz",
    "events g.parquet", "report g.csv", "validate --input {recording} --gaze g.csv",
):
    app(line.split(), standalone_mode=False)
"""


def test_files_and_analysis_open_no_socket(tmp_path, monkeypatch):
    need("strace")
    monkeypatch.chdir(tmp_path)
    program = VERBS.format(graph=script(tmp_path, [(0.5, 0.5, 96)]), recording=SAMPLE / "test")
    watching = "strace", "--seccomp-bpf", "-f", "-o", "calls", "-e", "trace=connect,bind,sendto"
    with started("-c", program, command=sys.executable, prefix=watching) as process:
        printed, errors = process.communicate(timeout=120)
    assert "Data loss" in printed, errors
    assert "AF_INET" not in (tmp_path / "calls").read_text()
