"""Turning a checkpoint of format 2 into one of format 3."""

from typing import Any

from scratchnn.models.seq2seq import Seq2seq
from scratchnn.runs.checkpoint import Carried, arrays_named
from scratchnn.storage.tensor_file import Tensors


def upgraded(
    header: dict[str, Any], old: Tensors, model: Any, optimizer: Any, targets_a_step: float
) -> tuple[dict[str, Any], Tensors]:
    tensors, carried = {**old, "batches.0": old["order.0"]}, Carried(model)
    *optimizer_numbers, first_lr = header["optimizer"]

    # Adam's m and v were sums, and are now means. SOAP's variances are in the square of m's units.
    if hasattr(optimizer, "beta1"):
        scales = [1 - optimizer.beta1, 1 - optimizer.beta2, 1, (1 - optimizer.beta1) ** 2]
        for k, scale in enumerate(s for arrays in optimizer.memory for s in scales[: len(arrays)]):
            tensors[f"optimizer.{k}"] = old[f"optimizer.{k}"] * scale

    # The steps' losses were summed unweighted. Give each step the usual number of targets.
    tally = header["tally"] | {"first_lr": first_lr}
    tally["recent_targets"] = targets_a_step * tally["recent_steps"]
    tally["epoch_targets"] = targets_a_step * header["batches"][0] - tally["recent_targets"]
    tally |= {name: targets_a_step * tally[name] for name in ("epoch_loss", "recent_loss")}

    # An encoder-decoder's output layer was not inside its decoder, so its dropout was listed first.
    first = (
        model.decoder.affine.dropout if isinstance(model, Seq2seq) and model.vocab_size else None
    )
    old_order = sorted(carried.dropouts, key=lambda dropout: dropout is not first)

    record = [header["history"], *header["losses"]]
    new = header | {
        "params": None,
        "optimizer": optimizer_numbers,
        "tally": tally,
        "record": record,
    }
    for rank, (numpy_state, *dropouts) in enumerate(header["random"]):
        states = [arrays_named(f"state.{rank}.{k}", old) for k in range(len(carried.stateful))]
        parts = [part for state in states for part in state]
        tensors |= {f"carried.{rank}.{k}": part for k, part in enumerate(parts)}
        by_layer = dict(zip(map(id, old_order), dropouts, strict=False))
        new[f"carried.{rank}"] = {
            "parts": list(map(len, states)),
            "numpy": numpy_state,
            "dropouts": [by_layer.get(id(x)) for x in carried.dropouts],
        }
    return new, tensors
