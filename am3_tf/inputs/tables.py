"""Small text tables, as spreadsheets and people write them."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from am3_tf.errors import UserError
from am3_tf.inputs.impostors import refuse_impostor

DELIMITERS = ",;\t| "
QUOTED_CELL = re.compile(r'(?:^|(?<=[,;\t|]))"(?:[^"]|"")*+"(?=[,;\t|]|$)', re.MULTILINE)


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise UserError(f"There is no file {path}; check its path.")
    refuse_impostor(path)
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from None
    # A spreadsheet quotes a cell that has several lines.
    return QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text).splitlines()


def cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def key(text: str) -> str:
    """Equal for two spellings of one id."""
    return unicodedata.normalize("NFC", text).casefold()


class Header(NamedTuple):
    number: int  # of its line, from 1
    delimiter: str
    titles: list[str]
    places: list[int]  # of the columns asked for


def find_header(lines: Sequence[str], columns: Sequence[str]) -> Header | None:
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            titles = [key(cell) for cell in cells(line, delimiter)]
            if set(columns) <= set(titles):
                return Header(number, delimiter, titles, [titles.index(c) for c in columns])
    return None


def read_table(path: Path, columns: Sequence[str]) -> Iterator[list[str]]:
    """The cells of `columns` in each row below the header, wherever that is."""
    lines = read_lines(path)
    if not (header := find_header(lines, columns)):
        raise UserError(f"{path} has no header row; start it with `{','.join(columns)}`.")
    for number, line in enumerate(lines[header.number :], header.number + 1):
        row = cells(line, header.delimiter)
        if not any(row) or [key(cell) for cell in row] == header.titles:
            continue
        if len(row) <= max(header.places) or not all(row[place] for place in header.places):
            raise UserError(f"Line {number} of {path} lacks its {' or '.join(columns)}; mend it.")
        yield [row[place] for place in header.places]
