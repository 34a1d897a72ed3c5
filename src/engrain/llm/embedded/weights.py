"""Finding a model's GGUF file, and making one from Llama weights in safetensors."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, which the weights are stored in)
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import safe_open

from engrain.support.errors import UserError
from engrain.support.files import cache_folder, replacing
from engrain.support.hub import fetch
from engrain.support.output.progress import aside, progress

_Q8 = gguf.GGMLQuantizationType.Q8_0


def gguf_file(name: str) -> Path:
    """The GGUF file for a path or hub name. A conversion is made once and kept."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if name.endswith(".gguf"):
        if name.count("/") < 2 or name.startswith(("/", ".", "~")) or path.parent.is_dir():
            raise UserError(f"There is no file {name}: give a path, or OWNER/MODEL/FILE.gguf.")
        owner, model, file = name.split("/", 2)
        return fetch(f"{owner}/{model}", file)
    if path.is_dir():
        stamps = [(file, file.stat().st_mtime_ns) for file in sorted(path.resolve().iterdir())]
        return _converted(path.resolve().name, repr(stamps), path.joinpath)
    return _converted(name, name, partial(fetch, name))


def _converted(name: str, identity: str, part: Callable[[str], Path]) -> Path:
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    target = cache_folder() / "llm" / f"{Path(name).name}-{digest}-q8_0.gguf"
    if target.exists():
        return target
    config = json.loads(part("config.json").read_bytes())
    if config.get("model_type") != "llama" or config.get("rope_scaling"):
        raise _unconvertible(name)
    tokenizer = json.loads(part("tokenizer.json").read_bytes())
    # llama.cpp knows each way of splitting text by name, and a wrong one gives subtle nonsense.
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if [splitter["type"] for splitter in splitters] != ["Digits", "ByteLevel"]:
        raise _unconvertible(name)
    aside(f"Fetching and preparing {name}. This happens once.")
    chat_template = json.loads(part("tokenizer_config.json").read_bytes())["chat_template"]
    weights = part("model.safetensors")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        for leftover in target.parent.glob(f".{target.name}.*"):  # From a run that was killed.
            leftover.unlink()
        if not target.exists():
            with replacing(target) as draft:
                writer = gguf.GGUFWriter(draft, "llama")
                _describe_network(writer, config)
                _describe_tokenizer(writer, config, tokenizer, chat_template)
                _write_tensors(writer, config, weights)
    return target


def _unconvertible(name: str) -> UserError:
    return UserError(
        f"Only SmolLM2 models are converted, which {name} is not: "
        "name a GGUF file of it, as OWNER/MODEL/FILE.gguf."
    )


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], chat_template: str
) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def _write_tensors(writer: gguf.GGUFWriter, config: dict[str, Any], weights: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(weights, "numpy") as stored:
        keys = stored.keys()
        with progress("Preparing", len(keys), "tensor") as advance:
            for key in keys:
                tensor = stored.get_tensor(key).astype(np.float32)
                if count := heads.get(key.split(".")[-2]):
                    tensor = _interleave_rotary_halves(tensor, count)
                name = names.get_name(key, try_suffixes=[".weight"]) or key
                if tensor.ndim == 1:
                    writer.add_tensor(name, tensor)
                else:
                    writer.add_tensor(name, gguf.quantize(tensor, _Q8), raw_dtype=_Q8)
                advance(1)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _interleave_rotary_halves(tensor: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of a head together; llama.cpp, neighbouring pairs."""
    rows, columns = tensor.shape
    return tensor.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
