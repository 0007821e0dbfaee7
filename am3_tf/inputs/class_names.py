"""The user's --class_names and --descriptions: a class id and its text on each line."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.inputs.tables import DELIMITERS, Header, cells, find_header, key, read_lines

ID_TITLES = ("class", "id", "class_id", "wnid", "folder")


def read_class_names(path: Path, ids: Collection[str]) -> dict[str, str]:
    return {c: " ".join(text.split()) for c, text in read_texts(path, ids, "name").items()}


def read_descriptions(path: Path, ids: Collection[str]) -> dict[str, str]:
    """A class may be left without one."""
    texts = read_texts(path, ids, "description")
    return {c: " ".join(text.split()) for c, text in texts.items() if text}


def header_with(lines: list[str], column: str) -> Header | None:
    return next(filter(None, (find_header(lines, (t, column)) for t in ID_TITLES)), None)


def read_texts(path: Path, ids: Collection[str], column: str) -> dict[str, str]:
    """The text for those of `ids` that the file has. Its other lines are counted and left."""
    lines = read_lines(path)
    if path.suffix.lower() == ".json":
        lines = json_lines(path, "".join(lines), column)
    header = header_with(lines, column)
    other = "description" if column == "name" else "name"
    if not header and header_with(lines, other):
        raise UserError(f"{path} has a column of {other}s but none called {column}; add it.")
    start = header.number if header else 0
    known = {key(class_id): class_id for class_id in ids} | {class_id: class_id for class_id in ids}

    texts: dict[str, str] = {}
    unused = []
    for number, line in enumerate(lines[start:], start + 1):
        for typed, text in readings(line, header, numbered=column == "name"):
            if class_id := known.get(typed) or known.get(key(typed)):
                if (column == "name" and not text) or texts.setdefault(class_id, text) != text:
                    fault = f"{'a second' if text else 'no'} {column}"
                    raise UserError(f"Line {number} of {path} gives {typed} {fault}; give it one.")
                break
        else:
            unused += [repr(line[:30])] if line.strip(DELIMITERS) else []
    if not texts:
        raise UserError(
            f"No line of {path} starts with a class id, such as {next(iter(ids))}; "
            f"write one `class,{column}` a line."
        )
    if unused:
        note(f"{path}: {len(unused)} lines name no class of this data set: {some(unused, 3)}.")
    return texts


def readings(line: str, header: Header | None, *, numbered: bool) -> Iterator[tuple[str, str]]:
    """Each (id, text) that the line may mean. The ids of the data set tell which is right."""
    for delimiter in header.delimiter if header else DELIMITERS:
        row = cells(line, delimiter)
        if header:
            id_at, text_at = header.places
            # Text spills out of the last column when its commas are not quoted.
            end = None if text_at == len(header.titles) - 1 else text_at + 1
            first, rest = "".join(row[id_at : id_at + 1]), row[text_at:end]
        else:
            first, *rest = list(filter(None, row)) or [""]
            if numbered and len(rest) > 1 and rest[0].isdigit():  # `wnid number name`
                rest = rest[1:]
        yield first, (" " if delimiter == " " else ", ").join(filter(None, rest))


def json_lines(path: Path, text: str, column: str) -> list[str]:
    """From {"id": "name"}, or imagenet_class_index.json's {"0": ["id", "name"]}."""
    try:
        pairs = [v if isinstance(v, list) else [k, v] for k, v in json.loads(text).items()]
        return ["\t".join(pair) for pair in pairs]
    except (ValueError, AttributeError, TypeError):
        raise UserError(
            f'{path} is not JSON of the form {{"class": "{column}"}}; mend it.'
        ) from None
