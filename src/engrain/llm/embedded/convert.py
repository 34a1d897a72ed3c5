"""SmolLM weights in safetensors, as the GGUF file that llama.cpp reads.

llama.cpp's own converter (`conversion/llama.py`) is not on PyPI, and needs PyTorch and Transformers.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, which the weights are stored in)
import numpy as np
from gguf import GGMLQuantizationType as Quantization
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from engrain.support.errors import UserError
from engrain.support.output.progress import progress
from engrain.support.parallel import parallel_map

_INDEX = "model.safetensors.index.json"
_ROWS_AT_ONCE = 4096
# With the day in every prompt, the same request would get another reply tomorrow.
_TODAY, _FIXED_DAY = 'strftime_now("%d %B %Y")', '"08 July 2025"'


@dataclass(frozen=True)
class Family:
    architecture: gguf.MODEL_ARCH
    quantization: Quantization
    splitters: tuple[str, ...]
    """The steps by which its tokenizer splits text."""
    splitter_name: str
    """llama.cpp knows each way of splitting by name, and a wrong one gives subtle nonsense."""


_FAMILIES = {
    "llama": Family(gguf.MODEL_ARCH.LLAMA, Quantization.Q8_0, ("Digits", "ByteLevel"), "smollm"),
    "smollm3": Family(
        gguf.MODEL_ARCH.SMOLLM3, Quantization.Q4_0, ("Split", "ByteLevel"), "llama-bpe"
    ),
}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    family: Family
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    chat_template: str
    shards: list[Path]


@dataclass(frozen=True)
class _Tensor:
    shard: Path
    key: str
    shape: tuple[int, ...]
    quantization: Quantization


def read_checkpoint(
    name: str, has: Callable[[str], bool], get: Callable[[str], Path]
) -> Checkpoint:
    """The model whose files `get` gives. One that cannot be converted is refused unfetched."""

    def read(file: str) -> Any:
        return json.loads(get(file).read_bytes())

    with _blaming(name):
        config = read("config.json")
        config |= config.get("rope_parameters") or {}  # Where Transformers 5 keeps them.
        family = _FAMILIES.get(config.get("model_type"))
        if not family or not _rotates_as_llama_cpp_assumes(config):
            raise _unconvertible(name)
        tokenizer = read("tokenizer.json")
        splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
        if tuple(splitter["type"] for splitter in splitters) != family.splitters:
            raise _unconvertible(name)
        template = read("tokenizer_config.json").get("chat_template")
        template = template or get("chat_template.jinja").read_text("utf-8")
        files = set(read(_INDEX)["weight_map"].values()) if has(_INDEX) else {"model.safetensors"}
        return Checkpoint(name, family, config, tokenizer, template, [*map(get, sorted(files))])


def write_gguf(checkpoint: Checkpoint, path: Path) -> None:
    """Only a few tensors are in memory at a time."""
    architecture = gguf.MODEL_ARCH_NAMES[checkpoint.family.architecture]
    with _blaming(checkpoint.name), closing(gguf.GGUFWriter(path, architecture)) as writer:
        _describe_network(writer, checkpoint)
        _describe_tokenizer(writer, checkpoint)
        tensors = list(_tensors(checkpoint))
        _describe_tensors(writer, checkpoint, tensors)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        converted = parallel_map(partial(_converted, checkpoint.config), tensors, threads=True)
        with progress("Preparing", len(tensors), "tensor") as advance, closing(converted):
            for data in converted:
                writer.write_tensor_data(data)
                advance(1)


def _rotates_as_llama_cpp_assumes(config: dict[str, Any]) -> bool:
    """GGUF does not say which of SmolLM3's layers ignore position: it must be every fourth."""
    assumed = [int(layer % 4 != 3) for layer in range(config["num_hidden_layers"])]
    scaled = config.get("rope_scaling") or config.get("rope_type", "default") != "default"
    return not scaled and config.get("no_rope_layers", assumed) == assumed


def _unconvertible(name: str) -> UserError:
    return UserError(
        f"Only SmolLM2 and SmolLM3 models are converted, which {name} is not: "
        "name a GGUF file of it, as OWNER/MODEL/FILE.gguf."
    )


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, SafetensorError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{name} cannot be converted, so fetch it again or name a GGUF file of it ({reason})."
        ) from None


def _describe_network(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    config = checkpoint.config
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{checkpoint.family.quantization.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    config, tokenizer = checkpoint.config, checkpoint.tokenizer
    kind = gguf.TokenType
    known = {i: (token, kind.NORMAL) for token, i in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:  # Control tokens are never shown, and <think> must be.
        known[added["id"]] = (
            added["content"],
            kind.CONTROL if added["special"] else kind.USER_DEFINED,
        )
    tokens = [known.get(i, (f"[PAD{i}]", kind.UNUSED)) for i in range(config["vocab_size"])]
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(checkpoint.family.splitter_name)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([each for _, each in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)  # Under the name llama-bpe, llama.cpp would add one.
    writer.add_chat_template(checkpoint.chat_template.replace(_TODAY, _FIXED_DAY))


def _tensors(checkpoint: Checkpoint) -> Iterator[_Tensor]:
    for shard in checkpoint.shards:
        with safe_open(shard, "numpy") as stored:
            shapes = {key: stored.get_slice(key).get_shape() for key in stored.offset_keys()}
        for key, shape in shapes.items():
            quantization = checkpoint.family.quantization
            if len(shape) == 1:
                quantization = Quantization.F32
            elif key.endswith(("embed_tokens.weight", "lm_head.weight")):
                quantization = (
                    Quantization.Q8_0
                )  # It scores the next token, where errors tell most.
            yield _Tensor(shard, key, tuple(shape), quantization)


def _describe_tensors(
    writer: gguf.GGUFWriter, checkpoint: Checkpoint, tensors: list[_Tensor]
) -> None:
    layers = checkpoint.config["num_hidden_layers"]
    names = gguf.get_tensor_name_map(checkpoint.family.architecture, layers)
    for tensor in tensors:
        name = names.get_name(tensor.key, try_suffixes=[".weight"]) or tensor.key
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.quantization)
        size = int(np.prod(shape))
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), size, tensor.quantization)


def _converted(config: dict[str, Any], tensor: _Tensor) -> NDArray[Any]:
    pieces, rows = [], tensor.shape[0]
    for start in range(0, rows, _ROWS_AT_ONCE):
        with safe_open(tensor.shard, "numpy") as stored:  # Closing it lets go of what was read.
            piece = stored.get_slice(tensor.key)[start : min(start + _ROWS_AT_ONCE, rows)]
        pieces.append(gguf.quantize(piece.astype(np.float32), tensor.quantization))
    data = np.concatenate(pieces)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    count = heads.get(tensor.key.split(".")[-2])
    return _interleave_rotary_halves(data, count) if count else data


def _interleave_rotary_halves(tensor: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates the two halves of a head together; llama.cpp, neighbouring pairs."""
    rows, columns = tensor.shape
    return tensor.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
