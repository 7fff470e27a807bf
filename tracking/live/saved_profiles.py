"""Lists, renames, deletes and restores the saved profiles. Files are only ever moved, so none is lost."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...calibration.profiles import NAME, named_path, no_such_profile, profiles_folder, saved_names
from ...pipeline import InputError
from ...pipeline.files import aside_of, earlier_versions, locked
from .preferences import Preferences


@dataclass(frozen=True)
class SavedProfile:
    """A saved profile is a name that has a file, earlier versions of one, or both."""

    name: str
    saved_unix: float | None  # None once it has been deleted
    earlier: int  # how many versions of it are kept


def list_profiles() -> list[SavedProfile]:
    names = {path.name.partition(".")[0] for path in profiles_folder().glob("*.json")}
    paths = [named_path(name) for name in sorted(names, key=str.casefold) if NAME.fullmatch(name)]
    found = [SavedProfile(path.stem, _saved_unix(path), len(earlier_versions(path))) for path in paths]
    return [each for each in found if each.saved_unix is not None or each.earlier]


def rename_profile(old: str, new: str) -> None:
    """Its earlier versions and its set-up go with it."""
    source, target = _existing(old), named_path(new)
    if new in saved_names() or (target.exists() and not target.samefile(source)):  # Ann may be ann's own file
        raise InputError(f"There is already a profile called {new}. Choose another name, or delete that one first.")
    with _moving(source, *[target] * (not target.exists())) as moves:
        for version in earlier_versions(source):
            moves[version] = version.rename(aside_of(target))
        moves[source] = source.rename(target)


def delete_profile(name: str) -> Path:
    """Returns where it is kept, as the newest of its earlier versions."""
    with _moving(path := _existing(name)) as moves:
        moves[path] = path.rename(aside_of(path))
    return moves[path]


def restore_profile(name: str) -> None:
    """Brings back the newest earlier version. The present one takes that place, so restoring again undoes it."""
    if not (versions := earlier_versions(path := named_path(name))):
        raise InputError(f"{name} has no earlier version.") if path.exists() else no_such_profile(name)
    with _moving(path) as moves:
        if path.exists():
            moves[path] = path.rename(aside_of(path))
        moves[versions[-1]] = versions[-1].rename(path)


def _existing(name: str) -> Path:
    if not (path := named_path(name)).is_file():
        raise no_such_profile(name)
    return path


def _saved_unix(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return None


@contextmanager
def _moving(*paths: Path) -> Iterator[dict[Path, Path]]:
    """Locks these files and the settings, and then has the settings follow the moves that were noted."""
    moves: dict[Path, Path] = {}
    with ExitStack() as locks:
        for path in paths:
            locks.enter_context(locked(path))
        preferences = locks.enter_context(Preferences.editing())
        yield moves
        _follow(preferences, {old.stem: new.stem for old, new in moves.items()})


def _follow(preferences: Preferences, moves: Mapping[str, str]) -> None:
    # A version with no set-up of its own was set aside by a correction, and shares that of its successor.
    setups = preferences.setups
    preferences.setups = {stem: setup for stem, setup in setups.items() if stem not in moves or stem in moves.values()}
    preferences.setups |= {new: setups[old] for old, new in moves.items() if old in setups}
    if NAME.fullmatch(renamed := moves.get(preferences.profile or "", "")):
        preferences.profile = renamed
