"""Everything that the next training step depends on, in one file.

On the CPU, a run that goes on from it ends bit for bit as it would have without the break.
"""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.backend.device import get_device
from scratchnn.backend.processes import world
from scratchnn.errors import InputError
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.tied import distinct
from scratchnn.layers.walk import walk
from scratchnn.models.base import assign
from scratchnn.storage.tensor_file import Tensors, checksum, reading_tensors, write_tensors
from scratchnn.training.batches import Batches
from scratchnn.training.evaluation import count_targets
from scratchnn.training.optimizers import Optimizer
from scratchnn.training.options import Epoch, Tally

if TYPE_CHECKING:
    from scratchnn.training.loop import Run


class Checkpoint:
    def __init__(self, path: str | Path, run: "Run") -> None:
        self.path, self.run = Path(path), run
        model, optimizer, options = run.trainer.model, run.trainer.optimizer, run.options
        if not isinstance(optimizer, Optimizer):
            raise InputError("a checkpoint can hold only the library's own optimizers")
        if not self.path.parent.is_dir():
            raise InputError(f"there is no folder {self.path.parent} to keep the checkpoint in")
        self.first_lr = optimizer.lr  # callbacks may change it as the run goes
        self.params = distinct(model.params)
        self.dropouts = [x for x in walk(model) if isinstance(x, Dropout)]
        self.stateful = [x for x in walk(model) if isinstance(x, TimeRecurrent) and x.stateful]
        data = [run.batches.x, run.batches.t, *map(to_cpu, options.valid or ())]
        self.setup = {  # a run can go on only if these are as they were
            "data": checksum("", {str(k): array for k, array in enumerate(data)}),
            "model": type(model).__name__,
            "optimizer": type(optimizer).__name__,
            "batch size": run.batches.batch_size,
            "batches in an epoch": len(run.batches),
            "max_epoch": options.max_epoch,
            "minutes": options.minutes,
            "max_grad": options.max_grad,
            "monitor": options.monitor,
            "number of processes": world.size,
        }

    def save(self) -> None:
        run, trainer, optimizer = self.run, self.run.trainer, self.run.trainer.optimizer
        optimizer.adopt(self.params)
        groups = {
            "params": self.params,
            "optimizer": [array for arrays in optimizer.memory for array in arrays],
            "best": run.best.copies,
            "order": [run.batches.order],
        }
        # Each MPI rank has its own rows of the batch, and so its own states and dropout masks.
        for rank, states in enumerate(world.gather([_host(x.state) for x in self.stateful])):
            groups |= {f"state.{rank}.{k}": state for k, state in enumerate(states)}
        header = {
            "setup": self.setup,
            "tally": vars(run.tally) | {"recent_loss": float(run.tally.recent_loss)},
            "batches": [run.batches.index, run.batches.taken, run.batches.offset],
            "optimizer": [optimizer.iter, optimizer.lr, self.first_lr],
            "best": [run.best.rank, run.best.epochs_since],
            "history": [dataclasses.asdict(epoch) for epoch in trainer.history],
            "losses": [trainer.loss_list, trainer.loss_positions],
            "random": world.gather(self._random_states()),
        }
        if world.rank == 0:
            tensors = {
                f"{name}.{k}": array
                for name, arrays in groups.items()
                for k, array in enumerate(_host(arrays))
            }
            write_tensors(self.path, {"checkpoint": header}, tensors)

    def _random_states(self) -> list[Any]:
        """NumPy's own, then each dropout's. A GPU's generators cannot be read."""
        name, keys, *rest = np.random.get_state()
        return [[name, np.asarray(keys).tolist(), *rest]] + [
            x.generator.bit_generator.state if x.generator and get_device() == "cpu" else None
            for x in self.dropouts
        ]

    def restore(self) -> None:
        run, trainer, optimizer = self.run, self.run.trainer, self.run.trainer.optimizer
        with reading_tensors(self.path, "checkpoint") as (header, tensors):
            header = header["checkpoint"]
            self._check_setup(header["setup"])
            if optimizer.lr not in (rates := header["optimizer"][1:]):
                raise InputError(f"its lr is {rates[0]}, but this run's is {optimizer.lr}")
            assign(self.params, _group(tensors, "params"), "the file")
            optimizer.adopt(self.params)
            memory = [array for arrays in optimizer.memory for array in arrays]
            assign(memory, _group(tensors, "optimizer"), "its optimizer")
            optimizer.iter, optimizer.lr, self.first_lr = header["optimizer"]

            run.tally = Tally(**header["tally"])
            (run.batches.order,) = _group(tensors, "order")
            run.batches.index, run.batches.taken, run.batches.offset = header["batches"]
            if "epoch_targets" not in header["tally"]:
                _weigh_steps(run.tally, run.batches, trainer.model)
            run.best.copies = [to_device(array) for array in _group(tensors, "best")]
            run.best.rank, run.best.epochs_since = tuple(header["best"][0]), header["best"][1]
            trainer.history = [Epoch(**epoch) for epoch in header["history"]]
            trainer.forget_step()
            trainer.current_epoch = len(trainer.history)
            trainer.loss_list, trainer.loss_positions = header["losses"]

            for k, layer in enumerate(self.stateful):
                layer.state = [to_device(x) for x in _group(tensors, f"state.{world.rank}.{k}")]
            numpy_state, *dropout_states = header["random"][world.rank]
            np.random.set_state(tuple(numpy_state))
            for dropout, state in zip(self.dropouts, dropout_states, strict=True):
                dropout.generator = None
                if state is not None and get_device() == "cpu":
                    dropout.generator = np.random.default_rng()
                    dropout.generator.bit_generator.state = state

    def _check_setup(self, saved: dict[str, Any]) -> None:
        if saved["data"] != self.setup["data"]:
            raise InputError("the data has changed since it was written")
        for name, value in self.setup.items():
            if saved[name] != value:
                raise InputError(f"its {name} is {saved[name]}, but this run's is {value}")


def _weigh_steps(tally: Tally, batches: Batches, model: Any) -> None:
    """Format 2 summed the steps' losses unweighted. Give each step the usual number of targets."""
    usual = count_targets(model, batches.t) / len(batches)
    tally.epoch_loss, tally.recent_loss = usual * tally.epoch_loss, usual * tally.recent_loss
    tally.recent_targets = usual * tally.recent_steps
    tally.epoch_targets = usual * batches.index - tally.recent_targets


def _host(arrays: Any) -> list[np.ndarray]:
    return [to_cpu(array) for array in arrays if array is not None]


def _group(tensors: Tensors, name: str) -> list[Array]:
    count = sum(key.rpartition(".")[0] == name for key in tensors)
    return [tensors[f"{name}.{k}"] for k in range(count)]
