import time
from typing import Annotated

from typer import Argument, Context, Typer

Name = Annotated[str, Argument(metavar="NAME")]
profiles = Typer(name="profiles", rich_markup_mode=None)


@profiles.callback(invoke_without_command=True)
def show(context: Context) -> None:
    """Lists the saved profiles, or renames, deletes or restores one."""
    if context.invoked_subcommand:
        return
    from ...calibration.profiles import profiles_folder
    from ...tracking.live.saved_profiles import list_profiles

    listed = sorted(list_profiles(), key=lambda each: each.saved_unix is None)
    width = max((len(each.name) for each in listed), default=0)
    for each in listed:
        saved = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.saved_unix))
        earlier = f"  {each.earlier} earlier version{'s' * (each.earlier > 1)}" if each.earlier else ""
        print(f"{each.name:{width}}  {'deleted' if each.saved_unix is None else saved:16}{earlier}")
    print(f"They are in {profiles_folder()}." if listed else "None is saved yet. Make one with `gazepipe studio`.")


@profiles.command()
def rename(old: Annotated[str, Argument(metavar="OLD")], new: Annotated[str, Argument(metavar="NEW")]) -> None:
    """Gives a profile another name."""
    from ...tracking.live.saved_profiles import rename_profile

    rename_profile(old, new)
    print(f"Renamed {old} to {new}.")


@profiles.command()
def delete(name: Name) -> None:
    """Puts a profile out of use. It can be restored."""
    from ...tracking.live.saved_profiles import delete_profile

    print(f"Deleted {name}. So that it can be restored, it is kept as {delete_profile(name)}.")


@profiles.command()
def restore(name: Name) -> None:
    """Undoes a profile's last calibration, correction of drift or deletion."""
    from ...tracking.live.saved_profiles import restore_profile

    restore_profile(name)
    print(f"Restored {name}.")
