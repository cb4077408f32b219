"""A module's outputs on a loader's batches, gathered into blocks of bounded size."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from riskbound.checks import InputError

from .loss import to_numpy

Block = dict[str, NDArray[Any]]

# Summarising has a fixed cost, so batches are joined until they hold this many outputs.
_OUTPUTS_A_BLOCK = 2**17
_MOST_BATCHES = 2**10


def check_loader(loader: Any) -> None:
    """Refuse a loader that would leave rows out, or draw them twice or unevenly."""
    if not isinstance(loader, Iterable) or isinstance(
        loader, torch.Tensor | torch.utils.data.Dataset
    ):
        raise TypeError(
            f"loader must yield batches, as a DataLoader does; got {type(loader).__name__}."
        )
    batches = getattr(loader, "batch_sampler", None)
    if getattr(loader, "drop_last", False) or getattr(batches, "drop_last", False):
        raise InputError("The loader has drop_last=True, which leaves rows out. Turn it off.")
    sampler = getattr(batches, "sampler", getattr(loader, "sampler", None))
    is_weighted = isinstance(sampler, torch.utils.data.WeightedRandomSampler)
    if is_weighted or getattr(sampler, "replacement", False):
        raise InputError(
            "The loader's sampler draws rows unevenly or more than once, so they are no sample of "
            "the population. Use a loader with no sampler."
        )


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Use evaluation mode with no gradients, and then give each submodule its own mode back."""
    modes = [(one, one.training) for one in module.modules()]
    try:
        module.eval()
        with torch.no_grad():
            yield
    finally:
        # A parent comes before its children, whose modes it overwrites.
        for one, mode in modes:
            one.train(mode)
        for one, mode in modes:
            one.training = mode


def read_blocks(
    module: torch.nn.Module, loader: Any, inputs: object, keys: Mapping[str, Hashable]
) -> Iterator[Block]:
    """Yield the outputs, and the entries of the batches that `keys` name."""
    tensor = next(chain(module.parameters(), module.buffers()), None)
    waiting, size = list[Block](), 0
    for batch in loader:
        given = _moved(_entry(batch, inputs, "inputs"), None if tensor is None else tensor.device)
        if isinstance(given, Mapping):
            output = module(**given)
        else:
            output = module(*given) if _are_tensors(given) else module(given)
        if not isinstance(output := getattr(output, "logits", output), torch.Tensor):
            raise TypeError(
                f"The module must return a tensor, or an object with logits; got "
                f"{type(output).__name__}. Wrap it in a module that picks the output to certify."
            )
        # A copy, since a module or a loader may reuse its memory.
        block = {name: _copy(_entry(batch, key, name)) for name, key in keys.items()}
        n_rows, scores = len(block["target"]), _copy(output)
        # A batch of one row may have been squeezed.
        scores = scores.reshape(1, -1) if n_rows == 1 and scores.ndim < 2 else scores
        if scores.ndim not in (1, 2) or len(scores) != n_rows:
            raise InputError(
                f"The module's output has shape {scores.shape} for {n_rows:,} rows. It needs one "
                "number for each row, or one for each row and class."
            )
        waiting.append(block | {"output": scores.reshape(n_rows, -1) if n_rows else scores})
        if (size := size + scores.size) >= _OUTPUTS_A_BLOCK or len(waiting) == _MOST_BATCHES:
            yield _joined(waiting)
            waiting, size = [], 0
    if size:
        yield _joined(waiting)


def _joined(blocks: list[Block]) -> Block:
    filled = [one for one in blocks if len(one["target"])]
    return {name: np.concatenate([one[name] for one in filled]) for name in blocks[0]}


def _copy(values: Any) -> NDArray[Any]:
    array = np.array(to_numpy(values), ndmin=1)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _entry(batch: Any, key: Any, name: str) -> Any:
    if isinstance(key, list | tuple) and name == "inputs":
        entries = {one: _entry(batch, one, name) for one in key}
        return entries if isinstance(batch, Mapping) else tuple(entries.values())
    if isinstance(batch, Mapping):
        if not isinstance(key, Hashable) or key not in batch:
            raise InputError(
                f"{name} must be one of a batch's keys, {list(batch)}; got {key!r:.40}."
            )
    elif not isinstance(batch, list | tuple):
        raise TypeError(
            f"A batch must be a tuple such as (X, y), or a dict; got {type(batch).__name__}."
        )
    elif not isinstance(key, int) or not -len(batch) <= key < len(batch):
        raise InputError(
            f"{name} must be a position among a batch's {len(batch)} entries; got {key!r:.40}."
        )
    return batch[key]


def _are_tensors(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(one, torch.Tensor) for one in given)


def _moved(given: Any, device: "torch.device | None") -> Any:
    if isinstance(given, Mapping):
        return {name: _moved(one, device) for name, one in given.items()}
    if _are_tensors(given):
        return [_moved(one, device) for one in given]
    return given.to(device) if device is not None and hasattr(given, "to") else given
