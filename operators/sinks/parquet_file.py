import logging
import math
import shutil
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ...formats.tables import are_gaze_columns
from ...pipeline.files import Kind, remove, replace_when_free, replacing
from .gaze_file import GazeFile
from .row import GazePoint

SAVE_EVERY_S, ROWS_A_PART = 0.8, 256
TYPES = {"frame": "int64", "valid": "int8", "on_screen": "int8", "status": "string", "surface": "string"}
log = logging.getLogger("gazepipe")


def parts_of(folder: Path) -> list[Path]:
    return sorted(folder.glob("part-*.parquet"))


def _is_ours(path: Path) -> bool:
    import pyarrow.parquet

    files = parts_of(path) if path.is_dir() else [path]
    if not files or (path.is_dir() and len(files) < len(list(path.iterdir()))):
        return False
    try:
        schema = pyarrow.parquet.read_schema(files[0])
    except (OSError, ValueError):
        return False
    return are_gaze_columns(schema.names, GazePoint._fields)


class ParquetFile(GazeFile):
    """Writes the columns of the CSV as Parquet.

    Such a file can be read only once it is closed. So until the run ends, `path` is a folder of small ones, which
    Parquet's readers open in the same way.
    """

    kind = Kind("a table of gaze from gazepipe", _is_ours, is_folder=True)

    def open(self) -> None:
        import pyarrow.parquet

        super().open()
        self._schema = pyarrow.schema((name, TYPES.get(name, "float64")) for name in GazePoint._fields)
        self._table([GazePoint(0, 0)])  # the first is slow to make
        self._rows: list[GazePoint] = []  # that are not yet saved
        self._last_part: list[GazePoint] = []
        self._saver, self._saved_s = ThreadPoolExecutor(1), -math.inf
        self._saving: Future[None] | None = None

    def _write(self, points: list[GazePoint]) -> None:
        if self._begin() and not self.path.is_dir():
            self.path.unlink(missing_ok=True)
            self.path.mkdir()
        self._rows += points
        due = time.monotonic() - self._saved_s > SAVE_EVERY_S
        if self._saving and (due or self._saving.done()):
            self._saving.result()  # raises what it raised
        if due:
            self._saving, self._saved_s = self._saver.submit(self._save, self._rows), time.monotonic()
            self._rows = []

    def close(self) -> None:
        import pyarrow.parquet

        self._saver.shutdown()
        if self._saving is None:
            return
        self._saving.result()
        if self._rows:
            self._save(self._rows)
        whole, aside = self._hidden("whole"), self._hidden("parts")
        with replacing(whole) as draft:
            parts = [pyarrow.parquet.ParquetFile(part).read() for part in parts_of(self.path)]
            pyarrow.parquet.write_table(pyarrow.concat_tables(parts).combine_chunks(), draft)
        try:
            remove(aside)
            replace_when_free(self.path, aside)
        except PermissionError:
            log.warning("%s stays a folder, since another program has it open. It holds every row.", self.path)
            remove(whole)
            return
        replace_when_free(whole, self.path)
        shutil.rmtree(aside, ignore_errors=True)  # some file systems move a part that is open, but do not delete it

    def _last_written(self) -> tuple[int, float] | None:
        import pyarrow.parquet

        if not (parts := parts_of(self.path)):
            return None
        row = pyarrow.parquet.ParquetFile(parts[-1]).read(["frame", "t"]).to_pylist()[-1]
        return row["frame"], row["t"]

    def _hidden(self, role: str) -> Path:
        return self.path.with_name(f".{self.path.name}.{role}")

    def _table(self, rows: list[GazePoint]) -> object:
        import pyarrow

        return pyarrow.table(list(zip(*rows, strict=True)), schema=self._schema)

    def _save(self, rows: list[GazePoint]) -> None:
        """Adds them to the last part, or starts another if that is full or, on Windows, a reader has it open."""
        if 0 < len(self._last_part) < ROWS_A_PART:
            with suppress(PermissionError):
                self._put_part(self._last_part + rows, Path.replace)
                return
        self._put_part(rows, replace_when_free)

    def _put_part(self, rows: list[GazePoint], move: Callable[[Path, Path], object]) -> None:
        import pyarrow.parquet

        draft = self._hidden("draft")  # outside the folder, where no reader takes it for a part
        try:
            pyarrow.parquet.write_table(self._table(rows), draft, use_dictionary=False, write_statistics=False)
            move(draft, self.path / f"part-{rows[0].frame:012}.parquet")
            self._last_part = rows
        finally:
            draft.unlink(missing_ok=True)
