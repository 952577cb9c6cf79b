"""Convert a Hugging Face model to ONNX. It is a script, for a Python with PyTorch and transformers."""

import sys
from pathlib import Path
from typing import Any

HEADS = {
    "embedding": "AutoModel",
    "classifier": "AutoModelForSequenceClassification",
    "entities": "AutoModelForTokenClassification",
    "causal": "AutoModelForCausalLM",
}


def export(name: str, task: str, folder: Path) -> None:
    import torch
    import transformers

    model, report = getattr(transformers, HEADS[task]).from_pretrained(
        name,
        dtype=torch.float32,
        attn_implementation="eager",
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers would fill these with random numbers.
    if absent := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        sys.exit(f"it was not trained for the task `{task}`, and lacks {absent[0]}")
    model.config.use_cache = False

    class FirstOutput(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]

    example = torch.full((2, 8), 5), torch.ones((2, 8), dtype=torch.int64)
    any_size = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    torch.onnx.export(
        FirstOutput().eval(),
        example,
        folder / "model.onnx",
        input_names=["input_ids", "attention_mask"],
        dynamic_shapes=(any_size, any_size),
        optimize=False,  # ONNX Runtime does that as it loads
    )
    transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer.save(str(folder / "tokenizer.json"))


if __name__ == "__main__":
    export(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
