"""Tells a secret from the placeholders, references, labels and words that stand in the same places.

These patterns only see one value, and are written not to backtrack. They use `re`, whose calls cost a tenth of RE2's.
"""

import re

_MIN_PASSWORD_BYTES = 6
_MIN_RANDOM_BYTES = 16
_MIN_MIXED_CASE_BYTES = 12  # In a shorter value, changes of case say nothing.
_SAMPLE_BYTES = 64  # Only the start of a long value is examined for randomness.
_MAX_LABEL_WORDS = 20
# The case of random text changes from lower to upper once in so many bytes, or more often.
_BYTES_PER_CASE_CHANGE = 5
_BYTES_PER_CASE_CHANGE_AMONG_CAPITALS = 8
_MANY_CAPITALS_PERCENT = 40

# The word for a password in other languages. It names a password in a note, and is a label in a translation file.
FOREIGN_PASSWORD = (
    "[Pp]asswort|[Kk]ennwort|[Mm]ot de passe|[Cc]ontraseña|[Ss]enha|[Ww]achtwoord|[Hh]asło|[Ll]ösenord|Пароль|пароль"
    "|密码|密碼|密钥|口令|パスワード|비밀번호"
)

_PLACEHOLDER = re.compile(
    rb"""
      \$[{(] | \$(?:env:\w+|[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d)(?:$|[/.:\[]) | %\w+%$  # a shell's variable
    | [{#]\{ | \{[^{}]*\}$ | (?:%[srqv]:?)+$ | %\( | <% | <[^<>]*>$ | <[A-Za-z_-]+$    # a slot in a template
    | \[(?i:masked:|redacted|filtered|hidden) | urn: | arn:aws | op://
    | [\w-]{0,16}(?:\.\.\.|\xe2\x80\xa6|\*\*\*+|(?i:xxxx+))$ | (?i:xxx)$ | (?:\xe2\x80\xa2)+$  # elided or blanked out
    | (?i:(?:[a-z]{2,4}[-_]){0,2}your(?:[-_ ]|api|key|token|pass|secret)|[a-z_-]+[-_]here$)
    | [\x00-/:-@\[-`{-\x7f]*$                                                            # only punctuation
    """,
    re.VERBOSE,
)
# A slot anywhere in the value: db-${STAGE}, {{ .Name }}, {user.name}
_TEMPLATE_SLOT = re.compile(rb"\$\{\w+[}:.(\[]|\{\{[ .]?\w|\{[A-Za-z_][A-Za-z_.]*(?:\}|$|![rs]|\[)")
# Values that switch something on or off.
_KEYWORD = re.compile(
    rb"true|false|none|null|nil|undefined|yes|no|on|off|required|optional|redacted|placeholder|include|omit|inherit"
    rb"|same-origin|enabled|disabled|hidden|masked|sensitive",
    re.IGNORECASE,
)
# Types, and the words that follow "password" in code and prose.
_COMMON_WORD = re.compile(
    rb"""
      str|string|bytes|int|integer|number|bool|boolean|any|unknown|object|text|char|varchar|self|this|new|await
    | an?|the|and|or|not|is|are|was|be|to|of|in|for|from|with|if|as|at|by|on|it|that|when|will|must|should|can|may
    | (?:option|flag|argument|arg|parameter|param|header|value|field|prompt|name|user|credential|scheme)s?
    | pass(?:word|wd|phrase)?s?|pwd?|secrets?|tokens?|keys?|apikey|jwt|auth|authentication|instead|input|read|write
    | missing|invalid|incorrect|empty|unset|set|expired|ok|valid|here|default|your|too|required|characters|please
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What a button, a strength meter or a schema says.
_LABEL = re.compile(
    rb"(?i:show|hide|reveal|toggle|copy|copied|edit|change|reset|forgot|confirm|enter|update|save|weak|medium|strong"
    rb"|string|str|text|nullable|sometimes|confirmed|(?:current|new)-password)|Password|Secret|Token|Passphrase"
)
_FOREIGN_PASSWORD = re.compile(FOREIGN_PASSWORD.encode())
# required|string, min:8, ^[a-z]+$, varchar(255)
_VALIDATION_RULE = re.compile(
    rb"(?:required|nullable|sometimes|omitempty|optional|string|confirmed|bail)[|,]|(?:min|max)(?:_?len(?:gth)?)?[:=]\d"
    rb"|/?\^[(\[.\\]|(?i:varchar|char|string)\(\d"
)

_GENERATED_CHARACTERS = re.compile(rb"[\w+/=.:|~%!@#$^&*?-]{8,}")
_DIGIT_BY_LETTER = re.compile(rb"\d[A-Za-z]|[A-Za-z]\d\d")
_CASE_CHANGE = re.compile(rb"[a-z][A-Z]")
_LETTER = re.compile(rb"[A-Za-z]")
_CAPITAL = re.compile(rb"[A-Z]")
_CAPITALISED_WORD = re.compile(rb"[A-Z][a-z]{4}")
_DIGIT = re.compile(rb"\d")
_DIGIT_OR_SYMBOL = re.compile(rb"\d|[A-Za-z][!@#$%^&*]")
_UNBROKEN_RUN = re.compile(rb"[A-Za-z0-9+/]{10,}")
# Terms whose digits are no sign of a password: sha256, oauth2, k8s, 32-bytes
_TECHNICAL_TERM = re.compile(
    rb"(?:sha|md|base|utf|u?int|float|aes|rsa|ed|[hre]s|oauth|argon|pbkdf|pkcs|ipv|tls|http|rfc|iso|cp|win|gpt)-?"
    rb"(?:25519|1024|2048|4096|128|256|384|512|12|16|32|64|[1-8])(?!\d)|\b(?:[sv]\d|ec2|k8s|2fa|x509|i18n|e2e)\b"
    rb"|\b\d{1,4}[+-]?(?:bit|byte|char(?:acter)?|digit|second|minute|hour|day|line)s?\b",
    re.IGNORECASE,
)
_NOT_A_PASSWORD = re.compile(
    rb"""
      [.~]{0,2}/[A-Z]?[a-z_.-]+\d?/ | [a-z_.-]+/[a-z_.-]+/ | [a-z+]+:// | [A-Z]:\\    # a place
    | --?[a-z]+-                                                                      # a flag
    | [\w./@-]+\.(?:[a-z]{2,4}|[ch]|local)(?::\d|$)                                   # a file, a host or an address
    | [A-Za-z_][A-Za-z_.]*\d?(?:\(|\[|::|->|=[^=]) | [a-z_]+\d?\.[a-z_][A-Za-z_.]*\d?$  # an expression
    | \w+\.[\w.]+[(\[] | \w+\([\w.]*(?:\)\.|\)?$)                                     # a call
    | \w+[a-z](?:Key|Token)$ | [a-z\d]+(?:_[a-z\d]+){3,}$                             # a long name
    | \(\?[:=!] | \^?\[\S+\] | \\\w                                                   # a pattern or an escape
    | [A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$                                                  # a variable
    | v?\d[\d.:/T-]*(?:[A-Za-z]{1,3})?$                                               # a date, a size or a version
    """,
    re.VERBOSE,
)


def is_literal(value: bytes) -> bool:
    """Return whether the value stands for itself, and is not a placeholder or a switch such as `true`."""
    if _PLACEHOLDER.match(value) or _KEYWORD.fullmatch(value):
        return False
    if not _TEMPLATE_SLOT.search(value):
        return True
    # A generated password can hold braces by chance.
    return b"${" not in value and _has_a_jumbled_run(value)


def is_common_word(value: bytes) -> bool:
    """Return whether the value is a type, or a word that often follows `password` in code and prose."""
    return bool(_COMMON_WORD.fullmatch(value))


def is_label(value: bytes) -> bool:
    """Return whether a form shows or checks the value, as with `Show`, `Enter your password` or `required|min:8`."""
    text = value.rstrip(b".:!?* ")
    if _LABEL.fullmatch(text) or _VALIDATION_RULE.match(value):
        return True
    words = text.split(maxsplit=_MAX_LABEL_WORDS)
    if _is_a_translated_label(text, len(words)):
        return True
    if len(words) < 2:
        return False

    # A passphrase may hold one common word. A message starts with a capital, or holds more common words.
    common_words = [word for word in words if is_common_word(word) or _LABEL.fullmatch(word)]
    if text[:1].isupper():
        return bool(common_words)
    return sum(word not in (b"secret", b"password", b"key") for word in common_words) >= 2


def is_credential(value: bytes) -> bool:
    """Return whether the value is anything but a placeholder or a common word.

    Use this check in places that prose can imitate, as in "use --password to log in".
    """
    return is_literal(value) and not is_common_word(value.rstrip(b".,:"))


def looks_like_password(value: bytes) -> bool:
    """Return whether the value is one word with a digit, a symbol or jumbled case, and is not code.

    Use this check in places that usually hold an ordinary word, as in "the password is wrong".
    """
    if len(value) < _MIN_PASSWORD_BYTES or b" " in value or not _LETTER.search(value):
        return False
    if not is_literal(value) or b"[masked:" in value:
        return False
    if _NOT_A_PASSWORD.match(value) or _VALIDATION_RULE.match(value):
        return False
    without_terms = _TECHNICAL_TERM.sub(b"", value)
    return bool(_DIGIT_OR_SYMBOL.search(without_terms)) or _changes_case_often(without_terms)


def looks_generated(value: bytes) -> bool:
    """Return whether the value has digits among its letters, or jumbled case, as a generated key does.

    Use this check in places that often hold something else, as in `token = "identifier"`.
    """
    if not _GENERATED_CHARACTERS.fullmatch(value) or not is_literal(value):
        return False
    return bool(_DIGIT_BY_LETTER.search(value)) or _changes_case_often(value)


def looks_random(value: bytes) -> bool:
    """Return whether the value is long, jumbled text.

    Use this check in places that seldom hold a secret, as in `key = "user-42"`.
    """
    if len(value) < _MIN_RANDOM_BYTES or not looks_generated(value) or _NOT_A_PASSWORD.match(value):
        return False
    return _has_a_jumbled_run(value)


def _is_a_translated_label(text: bytes, word_count: int) -> bool:
    """Return whether the text is a phrase in another script, or a label with another language's word for password."""
    if _DIGIT.search(text):
        return False
    is_a_phrase = word_count > 1
    if is_a_phrase and not text.isascii() and not _LETTER.search(text):
        return True
    return bool(_FOREIGN_PASSWORD.search(text)) and (is_a_phrase or not text.islower())


def _has_a_jumbled_run(value: bytes) -> bool:
    """Return whether some long run of letters and digits in the value keeps mixing digits with letters, or cases."""
    for run in _UNBROKEN_RUN.findall(value):
        sample = _TECHNICAL_TERM.sub(b"", run[:_SAMPLE_BYTES])
        if len(_DIGIT_BY_LETTER.findall(sample)) >= 2 or _changes_case_often(run):
            return True
    return False


def _changes_case_often(value: bytes) -> bool:
    """Return whether the case changes as often as it does in base64, which is more often than in camelCase."""
    if len(value) < _MIN_MIXED_CASE_BYTES:
        return False
    sample = value[:_SAMPLE_BYTES]
    changes = len(_CASE_CHANGE.findall(sample))
    if changes * _BYTES_PER_CASE_CHANGE >= len(sample):
        return True

    # Runs of capitals leave room for fewer changes.
    has_many_capitals = 100 * len(_CAPITAL.findall(sample)) >= _MANY_CAPITALS_PERCENT * len(sample)
    has_some_changes = changes * _BYTES_PER_CASE_CHANGE_AMONG_CAPITALS >= len(sample)
    return has_many_capitals and has_some_changes and not _CAPITALISED_WORD.search(value)
