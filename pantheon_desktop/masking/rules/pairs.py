"""A name and its value as two fields, in JSON, YAML, XML, Terraform or a command."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.names import NAME_END, is_secret
from pantheon_desktop.masking.rules.rule import Rule, value_after
from pantheon_desktop.masking.rules.syntax import BLANK, BREAK, IN_LINE, NEXT_LINE, QUOTE, Value, read_value
from pantheon_desktop.masking.values import is_common_word, looks_like_password

_NAME_FIELD = rf"(?:(?i:name|key)|variable|\bid|\btype){QUOTE}?(?: ?[:=] *|>| ){QUOTE}?"
_NAMED = rf"{_NAME_FIELD}([\w./:-]*{NAME_END})(?:{QUOTE}|[\s,<]|\\|$)"
_VALUE_HINT = rf"[Vv]alue{QUOTE}? ?[:=>]|--value |default +=|SecretString|</(?:string|property|entry|parameter)>"
_VALUE_FIELD = re.compile(
    rb"""(?:[Vv]alue|\b[Dd]efault|SecretString)(?:\\{0,7}["'])?(?: {0,20}[:=] {0,20}|>)|--value |<string>"""
)
# Between the two fields, these show that the value belongs to something else.
_NEXT_ITEM = re.compile(rb"[{}]|/>|(?:\s|\\n)- |(?i:name|key)\\*[\"']? ?[:=]|<(?:key|name)>|valueFrom|\n\n")
_VALUE_FIRST = re.compile(
    rb"""(?:[{<]|- )[^{}<>]{0,40}?[Vv]alue(?:\\{0,7}["'])? ?[:=] ?(?=[^{}<>]*\Z)(?![^{}<>]*\s- )"""
)
_ELEMENT_TEXT = re.compile(rb"""[^<>\n]{0,80}>([^\s<>]{1,4096})</""")
_REACH = 240

# A parameter of a CloudFormation template or an OpenAPI schema.
_DESCRIPTION = rf"{NEXT_LINE} +(?:[Tt]ype|NoEcho|[Dd]escription): {IN_LINE}*"
_PARAMETER_DEFAULT = rf"(?i:password|secret|api_?key|token):(?:{_DESCRIPTION})*{NEXT_LINE} +[Dd]efault: "

_ELEMENT = rf"<([\w:.-]*{NAME_END})(?: [^<>\n]*)?>(?:<!\[CDATA\[)?([^\s<>]+?)(?:\]\]>)?</"
# YAML's `name: |` and `name: >-`, and a string that a formatter moved to the next line.
_ON_NEXT_LINE = rf"{NAME_END}{QUOTE}?(?:: [|>][+-]?| ?[:=](?: \()?)"
_NAME = re.compile(rb"[\w-]+")
_LONE_VALUE = re.compile(
    rb"""(?:\\{0,3}["'])?([!#-&(-\[\]-~]{6,4096}+)(?<![:,;({])(?:\\{0,3}["'])?[,;]?(?:[\r\n]|\\[rn"]|\Z)"""
)


def _find_fields(data: bytes) -> Iterator[Span]:
    """Yields the value of each item whose name field holds a secret's name."""
    read_to = 0
    for named in compiled(_NAMED).finditer(data):
        name = named[1]
        if named.start() < read_to:
            continue
        value = _value_after(data, named.end(1)) or _value_before(data, named.start())
        read_to = value.span[1] if value and not value.is_quoted else 0
        if not value or not is_secret(name, value.text):
            continue
        is_code = not value.is_quoted and (is_common_word(value.text) or value.text.startswith((b"{", b"|", b">")))
        # A form has `name="password"` beside many a value that is code, so a bare word must not read as a variable.
        is_variable = not value.is_quoted and not name.isupper() and not looks_like_password(value.text)
        if not is_code and not is_variable:
            yield value.span


def _value_after(data: bytes, name_end: int) -> Value | None:
    field = _VALUE_FIELD.search(data, name_end, name_end + _REACH)
    # Terraform opens a block after the name.
    between = data[name_end : field.start()].lstrip(b'\\" {') if field else b""
    if field and not _NEXT_ITEM.search(between):
        return read_value(data, field.end())
    is_attribute = data.startswith((b'">', b'\\">'), name_end)
    if is_attribute and (text := _ELEMENT_TEXT.match(data, name_end)):
        return Value(text[1], text.span(1), is_quoted=True)
    return None


def _value_before(data: bytes, name_field: int) -> Value | None:
    field = _VALUE_FIRST.search(data, max(0, name_field - _REACH), name_field)
    return read_value(data, field.end()) if field else None


def _find_elements(data: bytes) -> Iterator[Span]:
    """Yields the text of each XML element that has a secret's name."""
    return (element.span(2) for element in compiled(_ELEMENT).finditer(data) if is_secret(element[1], element[2]))


def _find_on_next_line(data: bytes) -> Iterator[Span]:
    for head in compiled(rf"[\w-]*{_ON_NEXT_LINE}{NEXT_LINE}{BLANK}+").finditer(data):
        name, value = _NAME.match(head[0]), _LONE_VALUE.match(data, head.end())
        if name and value and is_secret(name[0], value[1]) and looks_like_password(value[1]):
            yield value.span(1)


RULES = (
    Rule("secret", rf"{NAME_END}>", _find_elements),
    Rule("secret", _VALUE_HINT, _find_fields),
    value_after("secret", _PARAMETER_DEFAULT, looks_like_password, hint="[Dd]efault: "),
    Rule("secret", _ON_NEXT_LINE + BREAK, _find_on_next_line),
)
