"""The one rule for writing a file.

An earlier output of the same kind is moved aside under a numbered name, or replaced if the user asks for that. Any
other file that is not empty is refused, and so is one that another run is writing. A refusal changes nothing.
"""

import glob
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import NamedTuple

from .errors import InputError

HEAD_BYTES, HELD_OPEN_S = 4096, 2
STEM_AND_SUFFIXES = re.compile(r"(.+?)((?:\.[^\W\d]\w*)*)", re.DOTALL)  # gaze, and .events.csv.run.json
Inputs = Iterable[str | os.PathLike[str] | None]
log = logging.getLogger("gazepipe")


class Kind(NamedTuple):
    """A kind of file that gazepipe writes, which it knows by the content."""

    name: str  # as in "is not a profile"
    recognises: Callable[[Path], bool]
    is_folder: bool = False  # whether it can be one

    @classmethod
    def starting(cls, name: str, pattern: bytes) -> "Kind":
        """The kind whose first bytes match a regular expression."""
        return cls(name, lambda path: bool(re.match(pattern, head_of(path), re.DOTALL)))


IRREPLACEABLE = Kind("empty", lambda path: False, is_folder=True)


@dataclass(frozen=True)
class Output:
    """A file that a command is about to write."""

    path: Path
    kind: Kind
    overwrite: bool = False
    sidecars: Sequence["Output"] = ()  # that are written with it
    companions: Sequence["Output"] = ()  # that are not written, but belong with the earlier file if they exist
    shared: Sequence["Output"] = ()  # that are written only if absent
    makes_folders: bool = False

    @property
    def written(self) -> list["Output"]:
        """This and its sidecars. A device or a pipe holds nothing that could be lost, so it is left out."""
        return [each for each in (self, *self.sidecars) if not _is_stream(each.path)]

    def is_earlier(self) -> bool:
        """Whether the path holds an earlier output of this kind."""
        possible = self.path.is_file() or (self.kind.is_folder and self.path.is_dir())
        return possible and self.kind.recognises(self.path)

    def check(self) -> None:
        """Refuses what the rule forbids, without touching it."""
        for each in self.written:
            if each.path.is_dir() and not each.kind.is_folder:
                raise InputError(f"{each.path} is a folder. Name a file in it.")
            if each.path.parent.exists() or not self.makes_folders:
                check_writable(each.path)
            if not _is_vacant(each.path) and not each.is_earlier():
                raise InputError(
                    f"{each.path} exists and is not {each.kind.name}, so it is left alone. Name another, or move it."
                )


class Claim(ExitStack):
    """A claim checks outputs and locks them. An error that comes before `accept` puts everything back."""

    def __init__(self, outputs: Sequence[Output], inputs: Inputs = ()) -> None:
        super().__init__()
        self._outputs, self._accepted = outputs, False
        written = [each for output in outputs for each in output.written]
        check_distinct(inputs := list(inputs), (each.path for each in written))
        with ExitStack() as locks:
            for output in outputs:
                if not _is_stream(output.path):
                    locks.enter_context(locked(output.path, makes_folders=output.makes_folders))
                output.check()
            self.push(locks.pop_all())
        self._taken = [*inputs, *(each.path for each in written)]
        self._asides = {each.path: aside_of(each.path) for top in outputs for each in (*top.written, *top.companions)}
        self._earlier = {path: _size_and_time(path) for path in self._asides if path.exists()}
        self._vacant = {each.path: each.path.is_file() for each in written if _is_vacant(each.path)}
        self._absent = [each for output in outputs for each in output.shared if not each.path.exists()]

    def set_aside(self) -> None:
        """Makes way for the outputs. A `FileWriter` does this for itself, at its first frame."""
        for output in self._outputs:
            set_aside(output, self._asides)

    def accept(self) -> None:
        """From here on the new files stay, whatever happens."""
        if not self._accepted:
            self._accepted = True
            for output in self._displacing():
                for each in output.companions:
                    if each.is_earlier() and not _is_among(each.path, self._taken):
                        with suppress(InputError), locked(each.path):  # or it belongs to a run that is under way
                            _move(each.path, self._asides[each.path])
                if not output.overwrite:
                    self._tell(output)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        failed = isinstance(error, Exception)  # Ctrl-C and a closed generator are ordinary ends
        try:
            if failed and not self._accepted:
                self._restore()
                return
            self.accept()
            for output in (each for each in self._displacing() if each.overwrite):
                if failed or not output.path.exists():
                    self._tell(output)
                else:
                    companions = (each for each in output.companions if each.overwrite)
                    for each in filter(self._is_aside, (*output.written, *companions)):
                        remove(self._asides[each.path])
        finally:
            super().__exit__(None, None, None)

    def _is_aside(self, output: Output) -> bool:
        """Whether the numbered name holds the earlier file, and not one that has appeared there since."""
        aside = self._asides[output.path]
        return aside.exists() and _size_and_time(aside) == self._earlier.get(output.path)

    def _displacing(self) -> list[Output]:
        return [top for top in self._outputs if any(map(self._is_aside, top.written))]

    def _tell(self, output: Output) -> None:
        path = next(filter(self._is_aside, output.written)).path
        log.warning("Kept the earlier %s as %s.", path, self._asides[path].name)

    def _restore(self) -> None:
        for each in (each for output in self._outputs for each in output.written):
            path, aside = _followed(each.path), self._asides[each.path]
            if self._is_aside(each):
                remove(path)
                aside.rename(path)
            elif each.path in self._vacant and each.is_earlier():
                remove(path)
                if self._vacant[each.path]:
                    path.touch()
        for each in filter(Output.is_earlier, self._absent):
            remove(each.path)


@contextmanager
def writing(output: Output, inputs: Inputs = ()) -> Iterator[Path]:
    """Claims the output, and gives a draft to write, which takes its place once it is whole."""
    with Claim([output], inputs) as claim, replacing(output.path, claim.set_aside) as draft:
        for stale in draft.parent.glob(f"{glob.escape(_draft_prefix(output.path))}*"):  # of a run that was killed
            remove(stale)
        yield draft


@contextmanager
def replacing(path: Path, make_way: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """Gives a draft that replaces `path` once it is whole. It is for files that are claimed, or gazepipe's own."""
    if _is_stream(path):
        yield path
        return
    check_writable(path)
    draft = _followed(path).with_name(f"{_draft_prefix(path)}{os.getpid()}")
    try:
        yield draft
        if draft.is_file():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        make_way()
        replace_when_free(draft, _followed(path))
    finally:
        remove(draft)


def replace_when_free(source: Path, target: Path) -> None:
    """Windows moves and replaces no file that is open, so this waits for a reader or a virus scanner to finish."""
    deadline_s = time.monotonic() + HELD_OPEN_S
    while True:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if time.monotonic() > deadline_s:
                raise PermissionError(f"Cannot replace {target}. Close any program that has it open.") from error
            time.sleep(HELD_OPEN_S / 100)


def check_writable(path: Path) -> None:
    """Refuses a path that could not be written, without touching it."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if not all(os.access(each, os.W_OK) for each in (path, path.parent) if each.exists()):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")


def check_distinct(inputs: Inputs, written: Iterable[Path]) -> None:
    """Refuses to write over what the command reads, or to write one file twice."""
    taken = list(inputs)
    for path in written:
        if _is_among(path, taken):
            raise InputError(f"{path} is already one of this command's files, and would be overwritten. Name another.")
        taken.append(path)


def set_aside(output: Output, asides: dict[Path, Path]) -> None:
    """Moves the earlier files to their numbered names. They may have changed since the claim, so it checks again."""
    output.check()
    for each in output.written:
        if not _is_vacant(each.path):
            _move(each.path, asides[each.path])
        elif each.path.is_dir():
            each.path.rmdir()


def aside_of(path: Path) -> Path:
    """The next numbered name, as in gaze.old1.csv. Files of one stem count together, so companions stay paired."""
    path = _followed(path)
    stem, suffixes = _split(path)
    numbered = re.compile(rf"{re.escape(stem)}\.old(\d+)(\..*)?", re.IGNORECASE)
    numbers = (int(name[1]) for each in path.parent.glob("*") if (name := numbered.fullmatch(each.name)))
    return path.with_name(f"{stem}.old{max(numbers, default=0) + 1}{suffixes}")


def earlier_versions(path: Path) -> list[Path]:
    """The files that were moved aside from this path, oldest first."""
    stem, suffixes = _split(path := _followed(path))
    numbered = re.compile(rf"{re.escape(stem)}\.old(\d+){re.escape(suffixes)}")
    found = {int(name[1]): each for each in path.parent.glob("*") if (name := numbered.fullmatch(each.name))}
    return [found[number] for number in sorted(found)]


def head_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Close any program that has it open.") from error


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, makes_folders: bool = False) -> Iterator[None]:
    """Keeps other runs off the path. The lock ends with its process, so a run that was killed holds nothing."""
    from filelock import FileLock, Timeout

    new_folders = [folder for folder in _followed(path).parents if not folder.exists()]
    if not (new_folders and makes_folders):
        check_writable(path)
    lock = FileLock(_followed(path).with_name(f".{_followed(path).name}.lock"), blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another run is writing {path}. Name another file, or stop that run.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows the release deletes it
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):  # they stay unless they are empty
            for folder in new_folders:
                folder.rmdir()


def _move(path: Path, aside: Path) -> None:
    if aside.exists():
        raise InputError(f"Cannot move {path} aside, because {aside.name} has appeared. Run this again.")
    try:
        _followed(path).rename(aside)
    except OSError as error:
        raise InputError(f"Cannot move {path} aside: {error.strerror}. Close any program that has it open.") from error


def _size_and_time(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_size, status.st_mtime_ns


def _split(path: Path) -> tuple[str, str]:
    name = STEM_AND_SUFFIXES.fullmatch(path.name)
    return (name[1], name[2]) if name else ("", "")


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _draft_prefix(path: Path) -> str:
    return f".{_followed(path).name}.draft-"


def _is_stream(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _is_vacant(path: Path) -> bool:
    return not any(path.iterdir()) if path.is_dir() else not (path.exists() and path.stat().st_size)


def _is_among(path: Path, others: Inputs) -> bool:
    return any(
        _followed(path) == _followed(other) or (path.exists() and other.exists() and path.samefile(other))
        for other in map(Path, filter(None, others))
    )
