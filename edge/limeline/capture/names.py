"""What kind of source a name means, and how to show the name without its password."""

import re
from pathlib import Path
from typing import Literal

Kind = Literal["device", "stream", "pipeline", "csi", "genicam", "recording"]
_HOST = r"(?:[\w.-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?"


def kind_of(name: str) -> Kind:
    if re.fullmatch(r"[0-9]{1,3}", name):
        return "device"
    if _is_stored(name):
        return "recording"
    if re.match(r"\s*\w+(\s.*)?!", name, re.DOTALL):
        return "pipeline"
    if re.fullmatch(r"csi:[0-9]{1,2}", name):
        return "csi"
    if name.startswith("genicam:"):
        return "genicam"
    if name.startswith(("/dev/", "usb:")):
        return "device"
    # A mistyped URL is a stream too, since a missing file is named in full.
    return "stream" if re.search(r":(//|.*@)|^\w{3,}:/|(pass\w*|pwd|token)=", name, re.I) else "recording"


def without_secrets(name: str) -> str:
    """Cameras take passwords before the host, in the path, in the query, or as a pipeline's property."""
    kind = kind_of(name)
    if kind == "pipeline":
        return re.split(r"[\s!]", name.strip())[0] + " ..."
    if kind != "stream":
        return name
    plain = re.fullmatch(rf"(\w+://)(?:[^/?#]*@)?({_HOST})(?:[/?][^@]*)?", name, re.I)
    # Where a password holds a slash, nothing tells it from the host.
    return plain[1] + plain[2] if plain else "(an address that is not shown)"


def _is_stored(name: str) -> bool:
    try:
        return Path(name).is_file() or Path(name).is_dir()
    except OSError:  # too long for a file's name
        return False
