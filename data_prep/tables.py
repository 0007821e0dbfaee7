"""Small text tables, as spreadsheets and people write them."""

import csv
import json
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from am3_tf.command import note
from am3_tf.errors import UserError, some

DELIMITERS = ",;\t| "


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise UserError(f"There is no file {path}; check its path.")
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from None


def cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def key(text: str) -> str:
    """Equal for two spellings of one id."""
    return unicodedata.normalize("NFC", text).casefold()


def read_table(path: Path, columns: Sequence[str]) -> Iterator[list[str]]:
    """The cells of `columns` in each row below the header, wherever that is."""
    lines = enumerate(read_lines(path), 1)
    headers = (
        (delimiter, [key(cell) for cell in cells(line, delimiter)])
        for _, line in lines
        for delimiter in DELIMITERS
    )
    delimiter, header = next((h for h in headers if set(columns) <= set(h[1])), ("", []))
    if not header:
        raise UserError(f"{path} has no header row; start it with `{','.join(columns)}`.")
    places = [header.index(column) for column in columns]
    for number, line in lines:
        row = cells(line, delimiter)
        if not any(row) or [key(cell) for cell in row] == header:
            continue
        if len(row) <= max(places) or not all(row[place] for place in places):
            raise UserError(f"Line {number} of {path} lacks its {' or '.join(columns)}; mend it.")
        yield [row[place] for place in places]


def read_class_names(path: Path, ids: Collection[str]) -> dict[str, str]:
    """Names for those of `ids` that the file has. Its other lines are counted and left."""
    lines = read_lines(path)
    if path.suffix.lower() == ".json":
        lines = json_lines(path, "".join(lines))
    by_key = {key(class_id): class_id for class_id in ids}
    names: dict[str, str] = {}
    unused = []
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            first, *rest = list(filter(None, cells(line, delimiter))) or [""]
            if class_id := first if first in ids else by_key.get(key(first)):
                break
        else:
            unused += [repr(line[:30])] if line.strip(DELIMITERS) else []
            continue
        if len(rest) > 1 and rest[0].isdigit():  # `wnid number name`
            rest = rest[1:]
        name = (" " if delimiter == " " else ", ").join(rest)
        if not name or names.setdefault(class_id, name) != name:
            fault = "a second name" if name else "no name"
            raise UserError(f"Line {number} of {path} gives {class_id} {fault}; give it one.")
    if not names:
        raise UserError(
            f"No line of {path} starts with a class id, such as {next(iter(ids))}; "
            "write one `class,name` a line."
        )
    if unused:
        note(f"{path}: {len(unused)} lines name no class of this data set: {some(unused, 3)}.")
    return names


def json_lines(path: Path, text: str) -> list[str]:
    """From {"id": "name"}, or imagenet_class_index.json's {"0": ["id", "name"]}."""
    try:
        pairs = [v if isinstance(v, list) else [k, v] for k, v in json.loads(text).items()]
        return ["\t".join(pair) for pair in pairs]
    except (ValueError, AttributeError, TypeError):
        raise UserError(f'{path} is not JSON of the form {{"class": "name"}}; mend it.') from None
