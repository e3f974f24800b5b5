"""Converting old checkpoints. Formats 3 and 4 hold the same things."""

from typing import Any

from scratchnn.layers.children import walk
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.output import Output
from scratchnn.layers.stateful import stateful_layers
from scratchnn.storage.tensor_file import Tensors, arrays_named
from scratchnn.upgrades.weights import upgrade_weights

type Contents = tuple[dict[str, Any], Tensors]


def upgrade_checkpoint(
    version: int, contents: Contents, model: Any, optimizer: Any, targets_per_step: float
) -> Contents:
    if version < 3:
        contents = _from_format_2(*contents, model, optimizer, targets_per_step)
    if version < 5:
        contents = _from_format_4(*contents, model)
    return contents


def _from_format_4(header: dict[str, Any], old: Tensors, model: Any) -> Contents:
    tensors = dict(old)
    for name in ("params", "best"):
        weights = upgrade_weights(arrays_named(name, old), model)
        tensors |= {f"{name}.{k}": weight for k, weight in enumerate(weights)}
    # A decoder's recurrent layers were not stateful, so nothing was saved for them.
    stateful = len(stateful_layers(model))
    for name in header:
        if name.startswith("carried."):
            header[name]["parts"] += [0] * (stateful - len(header[name]["parts"]))
    return header, tensors


def _from_format_2(
    header: dict[str, Any], old: Tensors, model: Any, optimizer: Any, targets_per_step: float
) -> Contents:
    tensors = {**old, "batches.0": old["order.0"]}
    *optimizer_numbers, first_lr = header["optimizer"]

    # Adam's m and v were sums, and are now means. SOAP's variances are in the square of m's units.
    if hasattr(optimizer, "beta1"):
        scales = [1 - optimizer.beta1, 1 - optimizer.beta2, 1, (1 - optimizer.beta1) ** 2]
        for k, scale in enumerate(s for arrays in optimizer.memory for s in scales[: len(arrays)]):
            tensors[f"optimizer.{k}"] = old[f"optimizer.{k}"] * scale

    # The steps' losses were summed without weights. Give each step the usual number of targets.
    tally = header["tally"] | {"first_lr": first_lr}
    tally["recent_targets"] = targets_per_step * tally["recent_steps"]
    tally["epoch_targets"] = targets_per_step * header["batches"][0] - tally["recent_targets"]
    tally |= {name: targets_per_step * tally[name] for name in ("epoch_loss", "recent_loss")}

    # An encoder-decoder's output layer was not inside its decoder, so its dropout was listed first.
    dropouts = [layer for layer in walk(model) if isinstance(layer, Dropout)]
    decoder = walk(getattr(model, "decoder", None))
    first = [layer.dropout for layer in decoder if isinstance(layer, Output)]
    old_order = sorted(dropouts, key=lambda dropout: dropout not in first)

    record = [header["history"], *header["losses"]]
    new = header | {
        "params": None,
        "optimizer": optimizer_numbers,
        "tally": tally,
        "record": record,
    }
    for rank, (numpy_state, *generators) in enumerate(header["random"]):
        count = len(stateful_layers(model))
        states = [arrays_named(f"state.{rank}.{k}", old) for k in range(count)]
        parts = [part for state in states for part in state]
        tensors |= {f"carried.{rank}.{k}": part for k, part in enumerate(parts)}
        by_layer = dict(zip(map(id, old_order), generators, strict=False))
        new[f"carried.{rank}"] = {
            "parts": list(map(len, states)),
            "numpy": numpy_state,
            "dropouts": [by_layer.get(id(dropout)) for dropout in dropouts],
        }
    return new, tensors
