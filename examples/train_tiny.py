"""Train a tiny transformer on exported token files. It needs the extra `torch`.

python examples/train_tiny.py target/dev/export/tokenized --steps 200 --checkpoint tiny.pt
"""

import argparse
from pathlib import Path

import torch
from torch import nn

from etl.loader import Loader, Windows

LENGTH, WIDTH, HEADS = 64, 64, 4


class TinyTransformer(nn.Module):
    """A stand-in for your own model. It shows what each array of a batch is for."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocab_size, WIDTH), nn.Embedding(LENGTH, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, vocab_size)

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        segments, learned = batch["segment_ids"], batch["loss_mask"]
        # A token sees only those before it in its own document.
        unseen = (segments[:, :, None] != segments[:, None, :]) | torch.ones(LENGTH, LENGTH).triu(1).bool()
        states = self.tokens(batch["input_ids"]) + self.positions(batch["position_ids"])
        logits = self.head(self.layers(states, unseen.repeat_interleave(HEADS, 0))[learned])
        total = nn.functional.cross_entropy(logits, batch["target_ids"][learned], reduction="sum")
        return total / learned.sum().clamp(min=1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a tiny transformer on exported token files.")
    parser.add_argument("folder")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--checkpoint", type=Path, help="goes on from this file, and saves to it")
    options = parser.parse_args()

    torch.manual_seed(1)
    torch.set_num_threads(1)  # a model this small gains little from more, and they stall on a busy machine
    windows = Windows(options.folder, LENGTH)
    loader = Loader(windows, batch_size=16, workers="auto")
    model = TinyTransformer(windows.vocab_size)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    parts, step = {"loader": loader, "model": model, "optimizer": optimizer}, 0
    if options.checkpoint and options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    while step < options.steps:
        for batch in loader:
            loss = model({name: torch.from_numpy(array) for name, array in batch.items()})
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            if step == 1 or step % 20 == 0:
                print(f"step {step} loss {loss.item():.3f}")
            if step == options.steps:
                break
    if options.checkpoint:
        torch.save(
            {"step": step} | {name: part.state_dict() for name, part in parts.items()}, options.checkpoint
        )


if __name__ == "__main__":
    main()
