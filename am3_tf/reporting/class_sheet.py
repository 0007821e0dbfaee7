"""A page with a few pictures of each prepared class, as the network will see them."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

import numpy as np

from am3_tf.records.manifest import CLASS_SPLITS, Manifest
from am3_tf.reporting import page

PICTURES = 4  # of a class
STYLE = """
:root { color-scheme: light dark; font: 14px system-ui, sans-serif }
body { margin: 1.5em }
section { display: grid; grid-template-columns: repeat(auto-fill, 272px); gap: 1.2em }
figure { margin: 0; overflow-wrap: anywhere }
img { width: 66px; margin-right: 2px; border-radius: 3px }
small { display: block; opacity: .7 }
"""


def write(path: Path, manifest: Manifest, examples: Mapping[str, list[np.ndarray]]) -> None:
    with page.writing(path, "Classes", STYLE) as add:
        for split in (name for name in manifest.splits if name in CLASS_SPLITS):
            classes = manifest.splits[split].classes
            add(f"<h2>{split}: {len(classes)} classes</h2><section>\n")
            for c in classes:
                facts = "; ".join(filter(None, (c.id, f"{c.count} pictures", " ".join(c.words))))
                caption = f"<figcaption>{escape(c.name)}<small>{escape(facts)}</small></figcaption>"
                add(f"<figure>{''.join(map(page.thumbnail, examples[c.id]))}{caption}</figure>\n")
            add("</section>\n")
