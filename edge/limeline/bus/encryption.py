"""Encryption for the bus: ZeroMQ's CURVE, with a list of the subscribers that may connect."""

import logging
import os
from pathlib import Path

import zmq
from zmq.auth import load_certificate
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils import z85

from limeline.config.bus import BusConfig
from limeline.errors import InputError, first_line

log = logging.getLogger(__name__)
_REFUSALS_LOGGED = 20


def make_keys(stem: Path) -> tuple[Path, Path]:
    """Write a public and a secret file in ZeroMQ's certificate format, which other languages' bindings read."""
    public, secret = zmq.curve_keypair()
    text = f'curve\n    public-key = "{public.decode()}"\n'
    public_file, secret_file = Path(f"{stem}.key"), Path(f"{stem}.key_secret")
    for file in (public_file, secret_file):
        if os.path.lexists(file):
            raise InputError(f"{file} exists, and a key is never overwritten. Choose another name, or delete it.")
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        secret_file.touch(0o600, exist_ok=False)  # zmq.auth.create_certificates would let everyone read it
        secret_file.write_text(f'{text}    secret-key = "{secret.decode()}"\n')
        public_file.write_text(text)
    except OSError as error:
        raise InputError(f"Cannot write {secret_file}: {first_line(error)}. Choose another folder.") from error
    return public_file, secret_file


def guard_publisher(socket: zmq.Socket, config: BusConfig) -> ThreadAuthenticator | None:
    """The caller stops the authenticator. Without one, CURVE would encrypt but admit anyone."""
    if not (own := _own_keys(config)):
        return None
    allowed = _Allowed({own[0], *(_read(file)[0] for file in config.allowed_key_files)})
    socket.curve_secretkey, socket.curve_server = own[1], True
    socket.setsockopt(zmq.ZAP_DOMAIN, b"limeline")
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.configure_curve_callback("limeline", allowed)
    authenticator.start()
    return authenticator


def guard_subscriber(socket: zmq.Socket, config: BusConfig) -> None:
    """Programs on the publisher's own box share its key, and so need no other."""
    if own := _own_keys(config):
        socket.curve_publickey, socket.curve_secretkey = own
        socket.curve_serverkey = _read(config.publisher_key_file)[0] if config.publisher_key_file else own[0]


class _Allowed:
    def __init__(self, keys: set[bytes]) -> None:
        self._keys = keys
        self._refused: set[bytes] = set()

    def callback(self, domain: str, key: bytes) -> bool:
        if key not in self._keys and key not in self._refused and len(self._refused) < _REFUSALS_LOGGED:
            self._refused.add(key)
            log.warning("Refused the subscriber with public key %s: it is not in bus.allowed_key_files.", key.decode())
        return key in self._keys


def _own_keys(config: BusConfig) -> tuple[bytes, bytes] | None:
    if config.secret_key_file is None:
        if config.allowed_key_files or config.publisher_key_file:
            raise InputError("[bus] lists keys but has no secret_key_file. Make one with edge-keys, and name it there.")
        return None
    _, secret = _read(config.secret_key_file)
    if secret is None:
        raise InputError(f"{config.secret_key_file} holds no secret key. Name the file that ends in .key_secret.")
    return zmq.curve_public(secret), secret


def _read(file: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = load_certificate(file)
        if any(len(z85.decode(key)) != 32 for key in (public, secret) if key is not None):
            raise ValueError
    except OSError as error:
        raise InputError(f"Cannot read the key {file}. Check the path, and that this user may read it.") from error
    except Exception:  # z85 raises several kinds, and some quote the key
        raise InputError(f"{file} is not a CURVE key. Make one with edge-keys.") from None
    return public, secret
