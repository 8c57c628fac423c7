"""Salts the header, which is the first line of each of a session's files.

A tombstone names a withdrawn file by its hash, and the file that replaces it differs only in the secret. Without a
salt that is deleted with the old file, anyone who has the vault could test guesses at the secret against that name.
"""

import hashlib
import re
import secrets

_SALT_HEX_DIGITS = 16
_SALT_FIELD = re.compile(rb',"salt":"([0-9a-f]+)"')


def with_random_salt(header: bytes) -> bytes:
    """Return a header line with a random salt."""
    return _with_salt(header, secrets.token_hex(_SALT_HEX_DIGITS // 2))


def with_next_salt(header: bytes, old_header: bytes) -> bytes:
    """Return a header line whose salt is the hash of the old header's salt, or unchanged if that has no salt.

    All machines thus rewrite a file to the same bytes, and the new salt does not reveal the old salt.
    """
    old_salt = _SALT_FIELD.search(old_header)
    if not old_salt:
        return header
    return _with_salt(header, hashlib.sha256(old_salt[1]).hexdigest()[:_SALT_HEX_DIGITS])


def _with_salt(header: bytes, salt: str) -> bytes:
    """Return a header line with this salt as its last field, in place of any salt that it had."""
    unclosed_object = _SALT_FIELD.sub(b"", header).rstrip().removesuffix(b"}")
    return b'%s,"salt":"%s"}\n' % (unclosed_object, salt.encode())
