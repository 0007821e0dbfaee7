"""The PyTorch baselines, for an interpreter that has torch, transformers and Pillow.

pytorch.py stock                  AM3's 1-shot step in float32, as few-shot libraries run it
pytorch.py tuned                  the same in bfloat16, with channels last
pytorch.py predict SUPPORT DIR    nearest prototypes on DINOv2-small, in a plain loop; then its rate
"""

import itertools
import json
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, max_pool2d, normalize, silu

WIDTHS, TASKS, WAYS, QUERIES = (3, 64, 128, 256, 512), 5, 5, 24


def normed(inputs: int, width: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, width, size, padding="same", bias=False), nn.BatchNorm2d(width)
    )


def transform(inputs: int, width: int) -> nn.Module:
    first = [nn.Linear(inputs, 300, bias=False), nn.BatchNorm1d(300), nn.ReLU(), nn.Dropout(0.7)]
    return nn.Sequential(*first, nn.Linear(300, width, bias=False), nn.BatchNorm1d(width))


def rate(work: Callable[[], object], pictures: int) -> float:
    """The median of three calls, after a first."""
    return pictures / statistics.median(timeit.repeat(work, number=1, repeat=4)[1:])


def step(tuned: bool) -> dict[str, float]:
    """Pictures a second, with the pictures already in memory."""
    layout = torch.channels_last if tuned else torch.contiguous_format
    blocks = nn.ModuleList(
        nn.ModuleList([normed(c, w, 3), normed(w, w, 3), normed(w, w, 3), normed(c, w, 1)])
        for c, w in itertools.pairwise(WIDTHS)
    ).to(memory_format=layout)
    g, h = transform(300, 512), transform(512, 1)
    optimizer = torch.optim.SGD(
        nn.ModuleList([blocks, g, h]).parameters(), 0.01, 0.9, weight_decay=5e-4
    )
    support, queries = (
        torch.rand(TASKS * n, 3, 84, 84).to(memory_format=layout) for n in (WAYS, QUERIES)
    )
    words, labels = torch.randn(TASKS * WAYS, 300), torch.randint(WAYS, (TASKS * QUERIES,))

    @torch.autocast("cpu", torch.bfloat16, tuned)
    def embed(x: Tensor) -> Tensor:
        for i, (first, second, third, shortcut) in enumerate(blocks):
            x = max_pool2d(x, 2, ceil_mode=True) if i else x
            x = silu(third(silu(second(silu(first(x))))) + shortcut(x))
        return x.mean((2, 3)).float()

    def train() -> None:
        w = g(words)
        prototypes = torch.lerp(w, embed(support), h(w).sigmoid()).view(TASKS, WAYS, -1)
        logits = -torch.cdist(embed(queries).view(TASKS, QUERIES, -1), prototypes)
        optimizer.zero_grad()
        cross_entropy(logits.flatten(0, 1), labels).backward()
        optimizer.step()

    rates = {"train": rate(train, len(support) + len(queries))}
    blocks.eval()
    with torch.no_grad():
        return rates | {"embed": rate(lambda: embed(queries), len(queries))}


@torch.no_grad()
def predict(support: Path, folder: Path) -> None:
    import numpy as np
    from PIL import Image, ImageOps
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

    def embed(path: Path) -> Tensor:
        with Image.open(path) as image:
            square = ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (140, 140))
        pixels = (torch.tensor(np.asarray(square)) / 255 - mean) / deviation
        tokens = model(pixels.permute(2, 0, 1)[None]).last_hidden_state[0]
        return normalize(torch.cat([tokens[0], tokens[1:].mean(0)]), dim=0)

    classes = sorted(support.iterdir())
    prototypes = torch.stack([torch.stack([*map(embed, c.iterdir())]).mean(0) for c in classes])
    paths, began = sorted(folder.rglob("*.jpg")), timeit.default_timer()
    for path in paths:
        print(path, classes[int((prototypes @ embed(path)).argmax())].name)
    print(len(paths) / (timeit.default_timer() - began))


if __name__ == "__main__":
    if sys.argv[1] == "predict":
        predict(*map(Path, sys.argv[2:]))
    else:
        print(json.dumps(step(tuned=sys.argv[1] == "tuned")))
