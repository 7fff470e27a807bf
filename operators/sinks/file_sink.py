"""What the sinks that write files share."""

import json
from contextlib import ExitStack
from pathlib import Path

from ...pipeline import Operator
from ...pipeline.files import check_writable, replacing
from .growing import GrowingFile


def record_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.run.json")


def write_json(path: Path, document: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


class FileSink(Operator):
    """Touches nothing before the first frame, so that a run that cannot start leaves earlier files as they were."""

    path: Path
    run: str | None = None
    """JSON that says how the file was made, to be kept beside it. `gazepipe run` fills this in."""

    def written(self) -> list[Path]:
        """Every file that this would replace."""
        return [self.path, record_path(self.path)]

    def open(self) -> None:
        self._check_path()
        self._held, self._begun = ExitStack(), False

    def close(self) -> None:
        self._held.close()

    def _check_path(self) -> None:
        check_writable(self.path)

    def _begin(self) -> bool:
        """True on the first frame only."""
        if self._begun:
            return False
        self._begun = True
        if self.run is None:
            record_path(self.path).unlink(missing_ok=True)  # it would describe an earlier file
        else:
            write_json(record_path(self.path), json.loads(self.run))
        return True

    def _append(self, text: str, header: str = "") -> None:
        if self._begin():
            self._file = GrowingFile(self.path, adding=self.resuming)
            self._held.callback(self._file.close)
            text = text if self._file.size_bytes else header + text
        self._file.write(text)
