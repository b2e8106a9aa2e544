#!/usr/bin/env python3
"""Writes SmolLM2, as Hugging Face publishes it, as a GGUF file. Needs `pip install gguf`."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

TYPES = {"f16": Type.F16, "q8_0": Type.Q8_0, "q4_0": Type.Q4_0, "q4_K": Type.Q4_K}


@dataclass
class Shape:
    width: int
    heads: int
    key_heads: int


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """The bfloat16 tensors of a safetensors file, as their bits."""
    file = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(file[8:start].tobytes()).items():
        if name != "__metadata__":
            if entry["dtype"] != "BF16":
                raise SystemExit(f"{path}: {name} is {entry['dtype']}, but only BF16 is read")
            first, end = entry["data_offsets"]
            tensors[name] = file[start + first : start + end].view("<u2").reshape(entry["shape"])
    return tensors


def q4_k(weights: np.ndarray) -> np.ndarray:
    """Blocks of 8 groups of 32 weights, each `scale * nibble - minimum`. `gguf` only reads these."""
    groups = weights.reshape(-1, 8, 32)

    def six_bits(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        unit = (values.max(1, keepdims=True) / 63).astype("<f2")
        steps = np.rint(values / np.maximum(unit.astype(np.float32), 1e-30)).clip(0, 63)
        return unit.view(np.uint8), steps.astype(np.uint8), (steps * unit)[..., None]

    minimum_unit, m, minimum = six_bits(np.maximum(-groups.min(2), 0))
    groups = groups + minimum
    scale_unit, s, scale = six_bits(np.maximum(groups.max(2), 0) / 15)
    nibbles = np.rint(groups / np.maximum(scale, 1e-30)).clip(0, 15).astype(np.uint8)
    fields = [
        scale_unit,
        minimum_unit,
        s[:, :4] | s[:, 4:] >> 4 << 6,
        m[:, :4] | m[:, 4:] >> 4 << 6,
        s[:, 4:] & 15 | m[:, 4:] << 4,
        (nibbles[:, 0::2] | nibbles[:, 1::2] << 4).reshape(-1, 128),
    ]
    return np.concatenate(fields, 1).reshape(len(weights), -1)


def widen(tensor: np.ndarray, old: Shape, new: Shape) -> np.ndarray:
    """Pads with zeros, which leaves the model's output as it was."""
    head = old.width // old.heads
    sizes = {old.width: new.width, old.key_heads * head: new.key_heads * head}
    if tensor.ndim == 1:
        # A norm now divides by the mean over more lanes.
        tensor = tensor * np.float32(old.width / new.width) ** 0.5
    return np.pad(tensor, [(0, sizes.get(size, size) - size) for size in tensor.shape])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types([kinds.CONTROL if i in special else kinds.NORMAL for i in range(len(ids))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def write(folder: Path, kind: Type, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    old = Shape(config["hidden_size"], config["num_attention_heads"], config["num_key_value_heads"])
    head, layers = old.width // old.heads, config["num_hidden_layers"]
    # A row holds whole blocks: 576 becomes 768 for q4_K, whose blocks have 256 weights.
    width = old.width + -old.width % gguf.GGML_QUANT_SIZES[kind][0]
    new = Shape(width, width // head, old.key_heads * width // old.width)

    writer = gguf.GGUFWriter(output, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(new.width)
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(new.heads)
    writer.add_head_count_kv(new.key_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"] * old.width / new.width)
    add_tokenizer(writer, folder, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, bits in read_tensors(folder / "model.safetensors").items():
        tensor = (bits.astype(np.uint32) << 16).view(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head, not its two halves.
            halves = tensor.reshape(-1, 2, head // 2, old.width)
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        tensor = widen(tensor, old, new)
        name = names.get_name(name, try_suffixes=[".weight"])
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            blocks = q4_k(tensor) if kind == Type.Q4_K else gguf.quantize(tensor, kind)
            writer.add_tensor(name, blocks, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds config.json, tokenizer.json and model.safetensors")
    parser.add_argument("type", choices=TYPES)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    write(arguments.folder, TYPES[arguments.type], arguments.output)
