"""Train a tiny transformer on exported token files. It needs the extra `torch`.

python examples/train_tiny.py target/dev/export/tokenized --steps 200 --checkpoint tiny.pt
"""

import argparse
from pathlib import Path

import torch

# Private, and only a stand-in for your own model. Copy it to keep it.
from etl.insight.proxy.tiny_transformer import LENGTH, TinyTransformer
from etl.loader import Loader, Windows


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a tiny transformer on exported token files.")
    parser.add_argument("folder")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--checkpoint", type=Path, help="goes on from this file, and saves to it")
    options = parser.parse_args()

    torch.manual_seed(1)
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
