"""The report's page, and the folder of tables and plots beside it."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from am3_tf import storage
from am3_tf.reporting import markup, page
from am3_tf.reporting.comparison import Comparison
from am3_tf.reporting.leaning import Leaning, leanings
from am3_tf.reporting.tables import heading, tables

TITLE = "Results"
MARKDOWN, LATEX, PLOTS = "tables.md", "tables.tex", "plots"
STYLE = """
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { margin: 2em auto; padding: 0 1em; max-width: 70em }
h2 { margin-top: 2.2em; padding-top: .6em; border-top: 2px solid #8886 }
h3 { margin: 1.6em 0 .2em }
p { margin: .2em 0 .6em; opacity: .75 }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
thead, tbody { border-bottom: 1px solid #888 }
tbody tr:nth-child(even) { background: #8881 }
tfoot { font-style: italic; opacity: .75 }
.plot { width: 100%; max-width: 60em; border-radius: 4px }
section { display: flex; flex-wrap: wrap; gap: 1em; margin-top: .6em }
figure { margin: 0; width: 198px; overflow-wrap: anywhere }
figure img { width: 64px; margin-right: 2px; border-radius: 3px }
"""


def files_of(path: Path, overwrite: bool) -> storage.Output:
    folder = path.with_name(f"{path.stem}_files")
    return storage.Output(folder, MARKDOWN, {MARKDOWN, LATEX, PLOTS}, overwrite)


def check(path: Path, overwrite: bool) -> None:
    page.check(path, TITLE, "output", overwrite)
    files_of(path, overwrite).check()


def write(path: Path, comparisons: Sequence[Comparison], reference: str, overwrite: bool) -> str:
    """Returns the tables as Markdown."""
    from am3_tf.reporting.plots import plots  # Matplotlib is slow to import

    texts: dict[str, list[str]] = {MARKDOWN: [], LATEX: []}
    headings = [heading(comparison.subject) for comparison in comparisons]
    with page.writing(path, TITLE, STYLE) as add, files_of(path, overwrite).writing() as folder:
        (folder / PLOTS).mkdir()
        links = (
            f'<li><a href="#{i}">{escape(text)}</a></li>' for i, text in enumerate(headings, 1)
        )
        add(f"<h1>{TITLE}</h1><ol>{''.join(links)}</ol>\n")
        for i, (comparison, text) in enumerate(zip(comparisons, headings, strict=True), 1):
            add(f'<h2 id="{i}">{escape(text)}</h2>\n')
            for table in tables(comparison, reference):
                add(markup.html(table))
                texts[MARKDOWN].append(markup.markdown(text, table))
                texts[LATEX].append(markup.latex(text, table))
            for plot in plots(comparison):
                for suffix, content in plot.files.items():
                    (folder / PLOTS / f"{i}-{plot.name}.{suffix}").write_bytes(content)
                source = page.inline(plot.files["png"], "png")
                add(f'<h3>{plot.title}</h3><img class="plot" alt="{plot.title}" src="{source}">\n')
            for leaning in leanings(comparison):
                add("".join(shown(leaning)))
        for name, parts in texts.items():
            (folder / name).write_text("\n".join(parts), "utf-8", "backslashreplace")
    return "\n".join(texts[MARKDOWN])


def shown(leaning: Leaning) -> Iterator[str]:
    yield f"<h3>{escape(leaning.title)}</h3><section>\n"
    for c, pictures in leaning.classes:
        caption = f"<figcaption>{escape(c.name)}<br><small>λ = {c.mix:.3f}</small></figcaption>"
        yield f"<figure>{''.join(map(page.thumbnail, pictures))}{caption}</figure>\n"
    yield "</section>\n"
