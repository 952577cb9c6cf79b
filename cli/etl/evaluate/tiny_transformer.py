"""Train and score a tiny transformer. This script is the command behind `etl evaluate --proxy transformer`.

It imports nothing from etl, since the Python that has PyTorch may be another.
"""

import json
import math
import os
from collections.abc import Iterator

import torch
from torch import nn

LENGTH, WIDTH, HEADS = 64, 64, 4
_BATCH_SIZE, _LEARNING_RATE = 16, 5e-3
# No UTF-8 text holds this byte.
_START = 0xFF


class TinyTransformer(nn.Module):
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocab_size, WIDTH), nn.Embedding(LENGTH, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, vocab_size)

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        """Return the mean loss. A token attends only to those before it in its own document."""
        segments = batch["segment_ids"]
        unseen = (segments[:, :, None] != segments[:, None, :]) | torch.ones(LENGTH, LENGTH).triu(1).bool()
        states = self.tokens(batch["input_ids"]) + self.positions(batch["position_ids"])
        states = self.layers(states, unseen.repeat_interleave(HEADS, 0))
        learned = batch["loss_mask"]
        total = nn.functional.cross_entropy(
            self.head(states[learned]), batch["target_ids"][learned], reduction="sum"
        )
        return total / learned.sum().clamp(min=1)


def _byte_windows(file: str) -> torch.Tensor:
    """Cut a JSONL file's texts into rows of `LENGTH` input bytes, and one more as the last target."""
    with open(file, "rb") as lines:
        stream = b"".join(bytes([_START]) + json.loads(line)["text"].encode() for line in lines)
    padded = bytearray(stream + bytes([_START]) * LENGTH)
    return torch.frombuffer(padded, dtype=torch.uint8).unfold(0, LENGTH + 1, LENGTH)


def _batches(windows: torch.Tensor, size: int) -> Iterator[dict[str, torch.Tensor]]:
    for rows in windows.split(size):
        inputs, targets = rows[:, :-1].long(), rows[:, 1:].long()
        yield {
            "input_ids": inputs,
            "target_ids": targets,
            "loss_mask": targets != _START,
            "position_ids": torch.arange(LENGTH),
            "segment_ids": (inputs == _START).cumsum(1),
        }


def _trained(windows: torch.Tensor) -> TinyTransformer:
    model = TinyTransformer(256)
    optimizer = torch.optim.AdamW(model.parameters(), _LEARNING_RATE)
    steps = math.ceil(len(windows) / _BATCH_SIZE)
    # A rate that ends at 0 keeps the last few batches from deciding the score.
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
    for batch in _batches(windows[torch.randperm(len(windows))], _BATCH_SIZE):
        optimizer.zero_grad()
        model(batch).backward()
        optimizer.step()
        schedule.step()
    return model


def _bits_per_byte(model: TinyTransformer, windows: torch.Tensor) -> float:
    with torch.no_grad():
        nats = sum(float(model(batch) * batch["loss_mask"].sum()) for batch in _batches(windows, 64))
    return nats / int((windows[:, 1:] != _START).sum()) / math.log(2)


if __name__ == "__main__":
    torch.set_num_threads(1)  # at this size more gain little, and stall on a busy machine
    torch.manual_seed(int(os.environ["ETL_SEED"]))
    trained = _trained(_byte_windows(os.environ["ETL_TRAIN_FILE"]))
    print(_bits_per_byte(trained, _byte_windows(os.environ["ETL_HELD_OUT_FILE"])))
