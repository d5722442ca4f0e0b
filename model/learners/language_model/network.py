"""A model from transformers, and one pass of it over a tree of tokens."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from transformers.pytorch_utils import Conv1D

from study.errors import InputError

MAX_WINDOW = 4096
LOCAL_ATTENTION = ("sliding_window", "window_size", "attention_chunk_size")


@dataclass
class Tree:
    """Sequences of tokens that hold each shared beginning once. Node 0 is the start token."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    path: list[int] = field(default_factory=list)
    """The nodes of the sequence that was added last."""

    def shared(self, sequence: Sequence[int]) -> int:
        """Return the length of the beginning that a sequence shares with the last one."""
        same = [self.tokens[node] == token for node, token in zip(self.path, sequence, strict=False)]
        return [*same, False].index(False)

    def add(self, sequence: Sequence[int]) -> list[int]:
        """Return a sequence's nodes. Add sequences in sorted order."""
        self.path = self.path[: self.shared(sequence)]
        for token in sequence[len(self.path) :]:
            self.parents.append(self.path[-1] if self.path else 0)
            self.depths.append(len(self.path))
            self.path.append(len(self.tokens))
            self.tokens.append(token)
        return self.path


class Network:
    """A causal language model and its tokenizer, on the CPU in single precision."""

    def __init__(self, name: str) -> None:
        self.name = name
        with _quietly():
            self.tokenizer, self.model = _load(name)
            config = self.model.config.get_text_config()
            self.window = min(_setting(config, "max_position_embeddings", "max_seq_len"), MAX_WINDOW)
            """The most tokens in one sequence."""
            self.start = self._start_token()
            self._picks_logits = "logits_to_keep" in inspect.signature(self.model.forward).parameters
            # Attention that reaches only so far back counts that distance in nodes, not along a branch.
            self.tree_size = min(self.window, _setting(config, *LOCAL_ATTENTION)) if self._reads_trees() else 0
            """The most nodes in a tree that branches."""

    def logits(self, tree: Tree, nodes: Sequence[int]) -> torch.Tensor:
        """Return the logits of the token after each of these nodes."""
        options: dict[str, Any] = {"logits_to_keep": torch.tensor(nodes)} if self._picks_logits else {}
        if len(tree.tokens) > len(tree.path):
            mask = np.full((len(tree.tokens),) * 2, np.finfo(np.float32).min, dtype=np.float32)
            for node, parent in enumerate(tree.parents):
                mask[node] = mask[parent]
                mask[node, node] = 0
            options |= {"attention_mask": torch.tensor(mask)[None, None], "position_ids": torch.tensor([tree.depths])}
        with torch.inference_mode(), _quietly():
            logits = self.model(input_ids=torch.tensor([tree.tokens]), use_cache=False, **options).logits[0]
        return logits if self._picks_logits else logits[nodes]

    def _start_token(self) -> int:
        added = self.tokenizer("a", return_special_tokens_mask=True)
        own = added.input_ids[0] if added.special_tokens_mask[0] else None
        for token in (own, self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token is not None:
                return int(token)
        raise InputError(f'"{self.name}" has no token that marks the start of a text. Use another model.')

    def _reads_trees(self) -> bool:
        """Refuse a model that looks ahead, and say whether it scores a tree as it scores each branch alone.

        Recurrent models, and those that infer positions from the mask, do not.
        """
        tokens = self.tokenizer("one two three four five six", add_special_tokens=False).input_ids
        first, second, both = Tree(), Tree(), Tree()
        for tree, branch in [(first, tokens[1:4]), (second, tokens[4:6])]:
            tree.add([self.start, tokens[0], *branch])
            both.add([self.start, tokens[0], *branch])
        alone = self.logits(second, [1, 3]).log_softmax(1)
        if not torch.allclose(self.logits(first, [1]).log_softmax(1), alone[:1], atol=1e-3):
            raise InputError(
                f'"{self.name}" sees the words after a word, as BERT does, so it cannot predict them. '
                "Use a causal model, such as openai-community/gpt2."
            )
        try:
            return bool(torch.allclose(self.logits(both, [1, 6]).log_softmax(1), alone, atol=1e-3))
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError):
            return False


def _load(name: str) -> tuple[Any, Any]:
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.is_encoder_decoder or getattr(config, "quantization_config", None):
            raise ValueError("It has an encoder, or quantized weights.")
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function, in one step
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False, split_special_tokens=True)
        # A model's settings may name kernels, which are code from the hub. None takes transformers' own.
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            config=config,
            trust_remote_code=False,
            attn_implementation=None,
            experts_implementation=None,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if loading["missing_keys"]:
            raise ValueError(f"Its files lack the weights {min(loading['missing_keys'])}.")
        if not tokenizer.is_fast or not tokenizer("a", add_special_tokens=False).input_ids:
            raise ValueError("It has no tokenizer.json.")
    except Exception as error:  # the hub, the tokenizer and each format of weights have errors of their own
        if "trust_remote_code" in str(error):
            raise InputError(f'"{name}" needs code of its own, which n400lab never runs. Use another model.') from None
        raise InputError(
            f'"{name}" could not be loaded as a causal language model. Give a folder that holds one, or a name on the '
            f"Hugging Face hub such as openai-community/gpt2, and check the connection. {str(error).splitlines()[0]}"
        ) from None
    _multiply_with_numpy(model)
    return tokenizer, model.eval()


def _multiply_with_numpy(model: Any) -> None:
    """Hand the linear layers to NumPy, which on AMD's processors is faster than either of PyTorch's libraries."""
    for layer in model.modules():
        if type(layer) in (Conv1D, torch.nn.Linear):
            # Weights that are mapped from a file can be unaligned, and NumPy would copy those for each product.
            weight = np.require(layer.weight.detach().numpy(), requirements="A")
            layer.weight.data = torch.from_numpy(weight)
            transposed = type(layer) is Conv1D  # GPT-2's linear layer
            layer.forward = partial(_linear, weight if transposed else weight.T, layer.bias)


def _linear(weight: np.ndarray, bias: torch.Tensor | None, values: torch.Tensor) -> torch.Tensor:
    rows = torch.from_numpy(values.reshape(-1, len(weight)).numpy() @ weight)
    return (rows if bias is None else rows.add_(bias)).view(*values.shape[:-1], weight.shape[1])


@contextmanager
def cores_left_to_numpy() -> Iterator[None]:
    """Keep PyTorch to one thread, since its idle ones spin and would slow the matrix products."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _setting(config: Any, *names: str) -> int:
    """Return the smallest of these lengths that a model has, or else MAX_WINDOW."""
    values = (getattr(config, name, None) for name in names)
    return min((value for value in values if isinstance(value, int) and value > 0), default=MAX_WINDOW)


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep transformers from printing, and leave its settings as the user's script had them."""
    logging = transformers.logging
    level, hook = logging.get_verbosity(), logging.set_tqdm_hook(_no_bar)
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def _no_bar(factory: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return factory(*arguments, **options | {"disable": True})
