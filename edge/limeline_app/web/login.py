"""The password, the cookie that it earns, and the token with which Prometheus reads the metrics."""

import hashlib
import hmac
import os
import re
import secrets
import time
import unicodedata
from pathlib import Path

from limeline.errors import InputError, first_line

COOKIE_S = 30 * 86400
_SHORTEST_PASSWORD = 8
_TRIES, _TRIES_S, _MOST_CLIENTS = 5, 60.0, 1000


def write_password(path: Path, password: str) -> None:
    """The file also holds the key that signs cookies, so a new password logs everyone out."""
    if len(password) < _SHORTEST_PASSWORD:
        raise InputError(f"That password is too short. Use {_SHORTEST_PASSWORD} characters or more.")
    salt = secrets.token_hex(16)
    _write_secret(path, f"scrypt:{salt}:{_hash(password, salt)}:{secrets.token_hex(32)}")


def write_token(path: Path) -> None:
    _write_secret(path, secrets.token_hex(32))


class Login:
    def __init__(self, password_file: Path, token_file: Path | None) -> None:
        stored = _read_secret(password_file, r"scrypt(:[0-9a-f]{32,64}){3}", "--set-password")
        _, self._salt, self._hash, self._key = stored.split(":")
        self._token = _read_secret(token_file, r"[!-~]{20,500}", "--make-token") if token_file else None
        self._tries: dict[str, list[float]] = {}

    def may_try(self, client: str) -> bool:
        """Counts a try before the password is checked, so that many at once gain nothing."""
        now_s = time.monotonic()
        self._tries = {who: tries for who, tries in self._tries.items() if now_s - tries[-1] < _TRIES_S}
        tries = [at_s for at_s in self._tries.get(client, []) if now_s - at_s < _TRIES_S]
        if len(tries) >= _TRIES or len(self._tries) >= _MOST_CLIENTS:
            return False
        self._tries[client] = [*tries, now_s]
        return True

    def forgive(self, client: str) -> None:
        self._tries.pop(client, None)

    def knows_password(self, password: str) -> bool:
        return _same(_hash(password, self._salt), self._hash)

    def cookie(self) -> str:
        """Signed and not stored, so that a tablet stays logged in through a restart."""
        return self._signed(int(time.time()) + COOKIE_S)

    def knows_cookie(self, cookie: str) -> bool:
        found = re.match(r"[0-9]{1,12}", cookie)
        return found is not None and int(found[0]) > time.time() and _same(cookie, self._signed(int(found[0])))

    def knows_token(self, authorization: str) -> bool:
        return self._token is not None and _same(authorization, f"Bearer {self._token}")

    def _signed(self, until: int) -> str:
        return f"{until}.{hmac.new(self._key.encode(), str(until).encode(), 'sha256').hexdigest()}"


def _hash(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")  # keyboards differ in how they make an ñ
    return hashlib.scrypt(typed, salt=salt.encode(), n=1 << 14, r=8, p=5, dklen=32).hex()


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(), other.encode())


def _write_secret(path: Path, text: str) -> None:
    try:
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            path.chmod(path.stat().st_mode & 0o660)  # one that was there keeps its owner and its group's access
            file.write(text + "\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {first_line(error)}. Choose another file.") from error


def _read_secret(path: Path, pattern: str, option: str) -> str:
    remedy = f"Make it with edge-web {option} FILE, and let this user read it."
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(1000).strip()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}. {remedy}") from error
    if not re.fullmatch(pattern, text):
        raise InputError(f"{path} does not hold what edge-web {option} writes. {remedy}")
    return text
