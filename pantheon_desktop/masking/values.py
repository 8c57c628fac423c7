"""Tells a secret from the placeholders, references, labels and words that stand in the same places.

These patterns only see one value, and are written not to backtrack. They use `re`, whose calls cost a tenth of RE2's.
"""

import re

# The word for a password in other languages. It names one in a note, and is a label in a file of translations.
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
_SLOT = re.compile(rb"\$\{\w+[}:.(\[]|\{\{[ .]?\w|\{[A-Za-z_][A-Za-z_.]*(?:\}|$|![rs]|\[)")
_KEYWORD = re.compile(
    rb"true|false|none|null|nil|undefined|yes|no|on|off|required|optional|redacted|placeholder|include|omit|inherit"
    rb"|same-origin|enabled|disabled|hidden|masked|sensitive",
    re.IGNORECASE,
)
_WORD = re.compile(
    rb"""
      str|string|bytes|int|integer|number|bool|boolean|any|unknown|object|text|char|varchar|self|this|new|await
    | an?|the|and|or|not|is|are|was|be|to|of|in|for|from|with|if|as|at|by|on|it|that|when|will|must|should|can|may
    | (?:option|flag|argument|arg|parameter|param|header|value|field|prompt|name|user|credential|scheme)s?
    | pass(?:word|wd|phrase)?s?|pwd?|secrets?|tokens?|keys?|apikey|jwt|auth|authentication|instead|input|read|write
    | missing|invalid|incorrect|empty|unset|set|expired|ok|valid|here|default|your|too|required|characters|please
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LABEL = re.compile(
    rb"(?i:show|hide|reveal|toggle|copy|copied|edit|change|reset|forgot|confirm|enter|update|save|weak|medium|strong"
    rb"|string|str|text|nullable|sometimes|confirmed|(?:current|new)-password)|Password|Secret|Token|Passphrase"
)
_FOREIGN_PASSWORD = re.compile(FOREIGN_PASSWORD.encode())
_VALIDATION = re.compile(
    rb"(?:required|nullable|sometimes|omitempty|optional|string|confirmed|bail)[|,]|(?:min|max)(?:_?len(?:gth)?)?[:=]\d"
    rb"|/?\^[(\[.\\]|(?i:varchar|char|string)\(\d"
)
_OPAQUE = re.compile(rb"[\w+/=.:|~%!@#$^&*?-]{8,}")
_DIGIT_BY_LETTER = re.compile(rb"\d[A-Za-z]|[A-Za-z]\d\d")
_CASE_CHANGE = re.compile(rb"[a-z][A-Z]")
_LETTER = re.compile(rb"[A-Za-z]")
_CAPITAL = re.compile(rb"[A-Z]")
_CAPITALISED_WORD = re.compile(rb"[A-Z][a-z]{4}")
_DIGIT = re.compile(rb"\d")
_DIGIT_OR_SYMBOL = re.compile(rb"\d|[A-Za-z][!@#$%^&*]")
_UNBROKEN_RUN = re.compile(rb"[A-Za-z0-9+/]{10,}")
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
    """Whether the value stands for itself, not for something to be filled in."""
    if _PLACEHOLDER.match(value) or _KEYWORD.fullmatch(value):
        return False
    # A generated password can hold braces by chance.
    return not _SLOT.search(value) or (b"${" not in value and any(map(_is_jumbled, _UNBROKEN_RUN.findall(value))))


def is_common_word(value: bytes) -> bool:
    """Whether it is a type or a word that follows `password` in code and prose."""
    return bool(_WORD.fullmatch(value))


def is_label(value: bytes) -> bool:
    """Whether it is what a form shows or checks, such as `Show`, `Enter your password` or `required|min:8`."""
    text = value.rstrip(b".:!?* ")
    if _LABEL.fullmatch(text) or _VALIDATION.match(value):
        return True
    words = text.split(maxsplit=20)
    if not _DIGIT.search(text):
        is_other_script = len(words) > 1 and not _LETTER.search(text) and not text.isascii()
        if is_other_script or (_FOREIGN_PASSWORD.search(text) and (len(words) > 1 or not text.islower())):
            return True
    if len(words) < 2:
        return False
    # A passphrase may hold one small word. A message starts with a capital, or holds more of them.
    common_words = [word for word in words if is_common_word(word) or _LABEL.fullmatch(word)]
    if text[:1].isupper():
        return bool(common_words)
    return sum(word not in (b"secret", b"password", b"key") for word in common_words) >= 2


def is_credential(value: bytes) -> bool:
    """For places that prose can imitate, as in "use --password to log in"."""
    return is_literal(value) and not is_common_word(value.rstrip(b".,:"))


def looks_like_password(value: bytes) -> bool:
    """For places that usually hold a word, as in "the password is wrong". It takes a digit or a symbol."""
    if len(value) < 6 or b" " in value or not _LETTER.search(value) or not is_literal(value):
        return False
    if b"[masked:" in value or _NOT_A_PASSWORD.match(value) or _VALIDATION.match(value):
        return False
    plain = _TECHNICAL_TERM.sub(b"", value)
    return bool(_DIGIT_OR_SYMBOL.search(plain)) or _changes_case_often(plain)


def looks_generated(value: bytes) -> bool:
    """For places that often hold something else, as in `token = "identifier"`."""
    if not _OPAQUE.fullmatch(value) or not is_literal(value):
        return False
    return bool(_DIGIT_BY_LETTER.search(value)) or _changes_case_often(value)


def looks_random(value: bytes) -> bool:
    """For places that seldom hold a secret, as in `key = "user-42"`. It takes long, jumbled text."""
    if len(value) < 16 or not looks_generated(value) or _NOT_A_PASSWORD.match(value):
        return False
    return any(map(_is_jumbled, _UNBROKEN_RUN.findall(value)))


def _is_jumbled(run: bytes) -> bool:
    return len(_DIGIT_BY_LETTER.findall(_TECHNICAL_TERM.sub(b"", run[:64]))) >= 2 or _changes_case_often(run)


def _changes_case_often(value: bytes) -> bool:
    """Case changes more often in base64 than in camelCase."""
    if len(value) < 12:
        return False
    length = min(len(value), 64)
    changes = len(_CASE_CHANGE.findall(value, 0, 64))
    is_half_capitals = len(_CAPITAL.findall(value, 0, 64)) * 5 >= length * 2
    return changes * 5 >= length or (changes * 8 >= length and is_half_capitals and not _CAPITALISED_WORD.search(value))
