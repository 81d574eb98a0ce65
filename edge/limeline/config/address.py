"""HOST:PORT, as it is typed in the configuration and on the command line."""

import re
from typing import Annotated

from pydantic import AfterValidator


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    named = all(re.fullmatch(r"[\w-]{1,63}", label, re.ASCII) for label in host.split("."))
    if not (named or re.fullmatch(r"\[[0-9a-fA-F:]+\]", host)) or not re.fullmatch(r"[0-9]{1,5}", port):
        raise ValueError("write HOST:PORT, such as 127.0.0.1:5020")
    if not 0 < int(port) < 65536:
        raise ValueError("a port is from 1 to 65535")
    return host.strip("[]"), int(port)


def _checked(address: str) -> str:
    split_address(address)
    return address


Address = Annotated[str, AfterValidator(_checked)]
