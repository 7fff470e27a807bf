from typing import Annotated

from typer import Argument


def forget_clicks(profile: Annotated[str, Argument(metavar="FILE|NAME")]) -> None:
    """Takes what clicks taught out of a profile, and restores its explicit calibration."""
    from ...calibration.clicks import without_clicks
    from ...calibration.profiles import profile_path
    from ...formats.profile import Profile

    path = profile_path(profile)
    without_clicks(Profile.load(path)).save(path)
    print(f"{path} holds its explicit calibration alone.")
