"""Command lines and flagfiles, read into settings."""

import dataclasses
import math
import re
import sys
import textwrap
import types
import typing
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

from absl import flags

from am3_tf.config.settings import Settings
from am3_tf.errors import UserError

S = TypeVar("S", bound=Settings)


def parse(kind: type[S], argv: Sequence[str]) -> S:
    return build(kind, given(kind, argv))


def build(kind: type[S], values: dict[str, Any]) -> S:
    for field in dataclasses.fields(kind):
        if field.default is dataclasses.MISSING and field.name not in values:
            raise UserError(f"--{field.name} is missing; add it, as --help describes.")
    return kind(**values)


def given(kind: type[Settings], argv: Sequence[str]) -> dict[str, Any]:
    """The settings that `argv` names, and no others. Exits after answering --help."""
    if {"-h", "--help", "--helpshort", "--helpfull"} & set(argv):
        print(usage(kind))
        sys.exit(0)
    # Not absl's global flags, so that commands can share a process and a flag name.
    defined = flags.FlagValues()
    named = [field for field in dataclasses.fields(kind) if not field.metadata["rule"].positional]
    for field in named:
        define: Any = flags.DEFINE_boolean if field.type is bool else flags.DEFINE_multi_string
        define(field.name, None, field.metadata["rule"].help, flag_values=defined)
    try:
        _, *stray = defined(["", *expand(argv)])
    except flags.Error as error:
        raise UserError(f"{str(error).rstrip('.')}; see --help.") from None
    values: dict[str, Any] = {
        name: tuple(convert(kind, name, text) for text in stray)
        for name, rule in kind.rules().items()
        if rule.positional
    }
    if stray and not values:
        raise UserError(f"{stray[0]!r} is not a flag; write each setting as --name=value.")

    for field in named:
        value = defined[field.name].value
        if value is None:
            continue
        if field.metadata["rule"].repeated:
            value = tuple(value)
        elif field.type is not bool:
            value = convert(kind, field.name, value[-1])
        values[field.name] = value
    return values


def expand(argv: Sequence[str], parents: tuple[Path, ...] = ()) -> list[str]:
    """`argv` with each flagfile's lines in its place. absl's own reader trips on a BOM."""
    expanded = []
    arguments = iter(argv)
    for argument in arguments:
        name, _, value = argument.partition("=")
        if name.lstrip("-") != "flagfile":
            expanded.append(argument)
            continue
        path = Path(value or next(arguments, "")).expanduser()
        if parents and not path.exists():  # absl looks in the working folder alone
            path = parents[-1].parent / path
        path = path.resolve()
        if path in parents:
            raise UserError(f"The flagfile {path} includes itself; remove that line.")
        if not path.is_file():
            raise UserError(f"There is no flagfile {path}; check --flagfile.")
        try:
            lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
        wanted = [tidy(line) for line in lines if line and not line.startswith(("#", "//"))]
        expanded += expand(wanted, (*parents, path))
    return expanded


def tidy(line: str) -> str:
    """A flagfile line as a shell would pass it: no quotes, no comment, one argument."""
    match = re.fullmatch(r"""(--?\w+)(?:(?:\s*=\s*|\s+(?!#))(["']?)(.*?)\2)?(?:\s+#.*)?""", line)
    if not match:
        return line
    return match[1] if match[3] is None else f"{match[1]}={match[3]}"


def convert(kind: type[Settings], name: str, text: str) -> Any:
    """`text` as the type of the setting `name`."""
    hint = typing.get_type_hints(kind)[name]
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]
    listed = typing.get_origin(hint) is tuple
    item = typing.get_args(hint)[0] if listed else hint
    read, wanted = READERS[item]
    if kind.rules()[name].choices:
        text = text.lower()
    listed = listed and not kind.rules()[name].positional  # a path may hold a comma
    try:
        return tuple(map(read, filter(None, text.split(",")))) if listed else read(text)
    except (ValueError, ArithmeticError):
        each = " for each item, with commas between" if listed else ""
        raise UserError(f"--{name} cannot be {text!r}; give {wanted}{each}.") from None


def read_path(text: str) -> Path:
    if not text:
        raise ValueError(text)
    return Path(text).expanduser()


def absolute(handle: str) -> str:
    """A handle that means the same from any working folder."""
    path = Path(handle).expanduser()
    return str(path.resolve()) if handle and path.exists() else handle


READERS: dict[type, tuple[Any, str]] = {
    int: (int, "a whole number"),
    float: (lambda text: float(Fraction(text)), "a number"),
    bool: (lambda text: bool(["false", "true"].index(text.lower())), "true or false"),
    str: (str, "text"),
    Path: (read_path, "a path"),
}


def show(value: object) -> str:
    """A setting's value as it would be typed."""
    if isinstance(value, tuple | list):
        return ",".join(map(show, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def either(names: Sequence[str]) -> str:
    return " or ".join(f"--{name}" for name in names)


def usage(kind: type[Settings]) -> str:
    lines = [f"{kind.__doc__}\n\n  --flagfile\n      A file of flags, one a line. Later flags win."]
    for field in sorted(dataclasses.fields(kind), key=lambda field: field.metadata["rule"].needs):
        rule = field.metadata["rule"]
        text = rule.help
        if rule.choices:
            text += f" One of {', '.join(rule.choices)}."
        if rule.below < math.inf:
            text += f" Below {show(rule.below)}."
        if rule.methods:
            text += f" Only for {', '.join(rule.methods)}."
        if rule.needs or rule.unless:
            text += f" {'Only' if rule.needs else 'Not'} with {either(rule.needs or rule.unless)}."
        if field.default is dataclasses.MISSING:
            default = " (required)"
        elif field.default is None or field.default is False or field.default == ():
            default = ""
        else:
            default = f"={show(field.default)}"
        title = f"{field.name.upper()}..." if rule.positional else f"--{field.name}{default}"
        lines += [f"  {title}", textwrap.indent(textwrap.fill(text, 88), " " * 6)]
    return "\n".join(lines)
