"""Finds secrets whose name and value are two separate fields, in JSON, YAML, XML, Terraform or a command."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.names import NAME_END, is_secret
from pantheon_desktop.masking.rules.rule import Rule, value_after
from pantheon_desktop.masking.rules.syntax import BLANK, BREAK, IN_LINE, NEXT_LINE, QUOTE, Value, read_value
from pantheon_desktop.masking.values import is_common_word, looks_like_password

_MAX_FIELD_DISTANCE_BYTES = 240

_NAME_FIELD = rf"(?:(?i:name|key)|variable|\bid|\btype){QUOTE}?(?: ?[:=] *|>| ){QUOTE}?"
# name: DB_PASSWORD, key="ApiKey", variable "db_password"
_SECRET_NAME_FIELD = rf"{_NAME_FIELD}([\w./:-]*{NAME_END})(?:{QUOTE}|[\s,<]|\\|$)"
_VALUE_HINT = rf"[Vv]alue{QUOTE}? ?[:=>]|--value |default +=|SecretString|</(?:string|property|entry|parameter)>"
# What leads up to the value: `value: `, `"Value": `, `default = `, `--value `, `<string>`
_VALUE_FIELD = re.compile(
    rb"""(?:[Vv]alue|\b[Dd]efault|SecretString)(?:\\{0,7}["'])?(?: {0,20}[:=] {0,20}|>)|--value |<string>"""
)
# Between the two fields, these show that the value belongs to something else.
_NEXT_ITEM = re.compile(rb"[{}]|/>|(?:\s|\\n)- |(?i:name|key)\\*[\"']? ?[:=]|<(?:key|name)>|valueFrom|\n\n")
# A value field earlier in the same item as the name: {"value": "…", "key": "api_key"}
_VALUE_FIRST = re.compile(
    rb"""(?:[{<]|- )[^{}<>]{0,40}?[Vv]alue(?:\\{0,7}["'])? ?[:=] ?(?=[^{}<>]*\Z)(?![^{}<>]*\s- )"""
)
# The rest of the tag and the text in <property name="password">…</property>
_ELEMENT_TEXT = re.compile(rb"""[^<>\n]{0,80}>([^\s<>]{1,4096})</""")

# A parameter of a CloudFormation template or an OpenAPI schema.
_DESCRIPTION = rf"{NEXT_LINE} +(?:[Tt]ype|NoEcho|[Dd]escription): {IN_LINE}*"
_PARAMETER_DEFAULT = rf"(?i:password|secret|api_?key|token):(?:{_DESCRIPTION})*{NEXT_LINE} +[Dd]efault: "

# <ClientSecret>…</ClientSecret>
_ELEMENT = rf"<([\w:.-]*{NAME_END})(?: [^<>\n]*)?>(?:<!\[CDATA\[)?([^\s<>]+?)(?:\]\]>)?</"
# YAML's `name: |` and `name: >-`, and a string that a formatter moved to the next line.
_ON_NEXT_LINE = rf"{NAME_END}{QUOTE}?(?:: [|>][+-]?| ?[:=](?: \()?)"
_NAME = re.compile(rb"[\w-]+")
# One word of printable ASCII, perhaps in quotes, that fills the rest of its line.
_LONE_VALUE = re.compile(
    rb"""(?:\\{0,3}["'])?([!#-&(-\[\]-~]{6,4096}+)(?<![:,;({])(?:\\{0,3}["'])?[,;]?(?:[\r\n]|\\[rn"]|\Z)"""
)


def _find_fields(data: bytes) -> Iterator[ByteSpan]:
    """Yield the value of each item whose name field holds a secret's name."""
    read_to = 0
    for name_field in compile_pattern(_SECRET_NAME_FIELD).finditer(data):
        if name_field.start() < read_to:
            continue
        value = _value_after_name(data, name_field.end(1)) or _value_before_name(data, name_field.start())
        # To stay linear, a bare word is not read again for each name inside it.
        read_to = value.end if value and not value.is_quoted else 0
        if value and _is_secret_field(name_field[1], value):
            yield value.span


def _is_secret_field(name: bytes, value: Value) -> bool:
    if not is_secret(name, value.text):
        return False
    if value.is_quoted:
        return True
    is_code = is_common_word(value.text) or value.text.startswith((b"{", b"|", b">"))
    # A form has `name="password"` beside many a value that is code, so a bare word must not read as a variable.
    is_a_variable = not name.isupper() and not looks_like_password(value.text)
    return not is_code and not is_a_variable


def _value_after_name(data: bytes, name_end: int) -> Value | None:
    """Return the value of a later field in the same item, or else the text of the XML element that has the name."""
    value_field = _VALUE_FIELD.search(data, name_end, name_end + _MAX_FIELD_DISTANCE_BYTES)
    if value_field:
        between = data[name_end : value_field.start()].lstrip(b'\\" {')  # Terraform opens a block after the name.
        if not _NEXT_ITEM.search(between):
            return read_value(data, value_field.end())

    is_an_attribute = data.startswith((b'">', b'\\">'), name_end)
    if is_an_attribute and (element := _ELEMENT_TEXT.match(data, name_end)):
        return Value(element[1], element.span(1), is_quoted=True)
    return None


def _value_before_name(data: bytes, name_field_start: int) -> Value | None:
    """Return the value of an earlier field in the same item."""
    search_start = max(0, name_field_start - _MAX_FIELD_DISTANCE_BYTES)
    value_field = _VALUE_FIRST.search(data, search_start, name_field_start)
    return read_value(data, value_field.end()) if value_field else None


def _find_elements(data: bytes) -> Iterator[ByteSpan]:
    """Yield the text of each XML element that has a secret's name."""
    for element in compile_pattern(_ELEMENT).finditer(data):
        name, text = element.groups()
        if is_secret(name, text):
            yield element.span(2)


def _find_on_next_line(data: bytes) -> Iterator[ByteSpan]:
    """Yield each password that stands alone on the line after its name."""
    for head in compile_pattern(rf"[\w-]*{_ON_NEXT_LINE}{NEXT_LINE}{BLANK}+").finditer(data):
        name = _NAME.match(head[0])
        value = _LONE_VALUE.match(data, head.end())
        if name and value and is_secret(name[0], value[1]) and looks_like_password(value[1]):
            yield value.span(1)


RULES = (
    Rule("secret", rf"{NAME_END}>", _find_elements),
    Rule("secret", _VALUE_HINT, _find_fields),
    value_after("secret", _PARAMETER_DEFAULT, looks_like_password, hint="[Dd]efault: "),
    Rule("secret", _ON_NEXT_LINE + BREAK, _find_on_next_line),
)
