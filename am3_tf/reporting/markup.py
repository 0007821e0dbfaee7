"""A table as HTML, Markdown or LaTeX. Whatever is in a cell stays text."""

import re
from html import escape

from am3_tf.reporting.tables import Table

LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "λ": r"$\lambda$",
}


def html(table: Table) -> str:
    def rows(lines: list[list[str]], tag: str = "td") -> str:
        cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) for line in lines)
        return "".join(f"<tr>{line}</tr>\n" for line in cells)

    return (
        f"<h3>{escape(table.title)}</h3><p>{escape(table.note)}</p>\n<div><table>"
        f"<thead>{rows([table.header], 'th')}</thead><tbody>{rows(table.rows)}</tbody>"
        f"<tfoot>{rows(table.published)}</tfoot></table></div>\n"
    )


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def markdown(heading: str, table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows, *table.published]
    body = "".join(f"| {' | '.join(map(markdown_text, line))} |\n" for line in lines)
    return f"### {markdown_text(f'{heading}: {table.title}')}\n\n{table.note}\n\n{body}"


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX)).replace("--", "-{}-")


def latex(heading: str, table: Table) -> str:
    """Needs the booktabs package."""
    parts = [part for part in ([table.header], table.rows, table.published) if part]
    body = "\\midrule\n".join(
        "".join(f"{' & '.join(map(latex_text, line))} \\\\\n" for line in part) for part in parts
    )
    caption = latex_text(f"{heading}: {table.title}. {table.note}")
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n"
        f"\\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}\n"
        f"\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n\\end{{table}}\n"
    )
