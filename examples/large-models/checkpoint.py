#!/usr/bin/env python3
"""Write a Llama checkpoint of a well-known shape with RANDOM weights, and a circuit for it.

It measures time and memory; what it generates means nothing.
"""

import argparse
import json
import math
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

LABEL = "random weights, for measurements only; not a trained model"
PIECE = 1 << 22
BF16_ONE = 0x3F80
# A random sign, mantissa and two exponent bits give magnitudes from 2^-9 to 2^-5.
RANDOM_BITS = 0x81FF
LEAST_EXPONENT = (127 - 9) << 7


@dataclass(frozen=True)
class Shape:
    """The sizes in a model's config.json, by their names there."""

    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    vocab_size: int = 32000


SHAPES = {
    "tinyllama": Shape(2048, 5632, 22, 32, 4),
    "llama-2-70b": Shape(8192, 28672, 80, 64, 8),
}


def tensors(shape: Shape) -> dict[str, list[int]]:
    width, inner = shape.hidden_size, shape.intermediate_size
    keys = width // shape.num_attention_heads * shape.num_key_value_heads
    block = {
        "input_layernorm": [width],
        "self_attn.q_proj": [width, width],
        "self_attn.k_proj": [keys, width],
        "self_attn.v_proj": [keys, width],
        "self_attn.o_proj": [width, width],
        "post_attention_layernorm": [width],
        "mlp.gate_proj": [inner, width],
        "mlp.up_proj": [inner, width],
        "mlp.down_proj": [width, inner],
    }
    layers = {"model.embed_tokens": [shape.vocab_size, width]}
    for depth in range(shape.num_hidden_layers):
        layers |= {f"model.layers.{depth}.{name}": sizes for name, sizes in block.items()}
    layers |= {"model.norm": [width], "lm_head": [shape.vocab_size, width]}
    return {f"{name}.weight": sizes for name, sizes in layers.items()}


def write_weights(path: Path, shape: Shape, hollow: bool) -> None:
    """Write bf16 safetensors piece by piece. A hollow file's matrices are holes."""
    header: dict[str, Any] = {"__metadata__": {"description": LABEL}}
    end = 0
    for name, sizes in tensors(shape).items():
        start, end = end, end + 2 * math.prod(sizes)
        header[name] = {"dtype": "BF16", "shape": sizes, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    random = np.random.SFC64(0)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for sizes in tensors(shape).values():
            count = math.prod(sizes)
            if len(sizes) == 1:
                file.write(BF16_ONE.to_bytes(2, "little") * count)
            elif hollow:
                file.seek(2 * count, os.SEEK_CUR)
            else:
                for done in range(0, count, PIECE):
                    bits = random.random_raw(min(PIECE, count - done) // 4).view("<u2")
                    file.write(((bits & RANDOM_BITS) + LEAST_EXPONENT).tobytes())
        file.truncate()
    partial.replace(path)


def tokenizer(vocabulary: int) -> dict[str, Any]:
    """Return byte-level BPE with no merges. An id past the bytes reads as its number."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    stand_ins = iter(range(0x100, 0x200))
    tokens = [chr(byte if byte in printable else next(stand_ins)) for byte in range(256)]
    tokens += [f"<{number}>" for number in range(256, vocabulary)]
    in_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return {
        "version": "1.0",
        "added_tokens": [],
        **dict.fromkeys(["truncation", "padding", "normalizer"]),
        **dict.fromkeys(["pre_tokenizer", "post_processor", "decoder"], in_bytes),
        "model": {"type": "BPE", "vocab": {it: at for at, it in enumerate(tokens)}, "merges": []},
    }


def write(folder: Path, shape: Shape, capacity: int, hollow: bool = False) -> Path:
    """Return the circuit's path."""
    folder.mkdir(parents=True, exist_ok=True)
    write_weights(folder / "model.safetensors", shape, hollow)
    config = {"description": LABEL, "model_type": "llama", "rms_norm_eps": 1e-5, **asdict(shape)}
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer(shape.vocab_size)))
    source = folder / "random.vhe"
    source.write_text(
        f"// This model has {LABEL}.\n"
        'use std::models::llama;\n\nweights model = ".";\n\n'
        f"circuit next_token(ids: tokens[{capacity}]) -> tokens[{capacity}] {{\n"
        "    argmax(llama::logits(model, ids))\n}\n"
    )
    return source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--layers", type=int, help="keep only so many blocks")
    parser.add_argument("--capacity", type=int, default=128, help="the circuit's most tokens")


def chosen(args: argparse.Namespace) -> Shape:
    shape = SHAPES[args.shape]
    return replace(shape, num_hidden_layers=args.layers or shape.num_hidden_layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--hollow", action="store_true", help="a sparse file, for `vhec info`")
    args = parser.parse_args()
    if args.folder.exists() and any(args.folder.iterdir()):
        parser.error(f"{args.folder} is not empty")
    print(write(args.folder, chosen(args), args.capacity, args.hollow))


if __name__ == "__main__":
    main()
