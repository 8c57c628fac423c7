"""Salts the first line of a session's files.

A tombstone names a withdrawn file by its hash, and the file that replaces it differs only in the secret. Without a
salt that goes with the old file, anyone who has the vault could test guesses at the secret against that name.
"""

import hashlib
import re
import secrets

_DIGITS = 16
_SALT = re.compile(rb',"salt":"([0-9a-f]+)"')


def fresh(header: bytes) -> bytes:
    """Return a session's line with a random salt."""
    return _salted(header, secrets.token_hex(_DIGITS // 2))


def following(old_header: bytes, header: bytes) -> bytes:
    """Return a session's line with the salt that follows an old one, so that all machines rewrite a file alike."""
    old = _SALT.search(old_header)
    if not old:
        return header
    return _salted(header, hashlib.sha256(old[1]).hexdigest()[:_DIGITS])


def _salted(header: bytes, salt: str) -> bytes:
    fields = _SALT.sub(b"", header).rstrip().removesuffix(b"}")
    return b'%s,"salt":"%s"}\n' % (fields, salt.encode())
