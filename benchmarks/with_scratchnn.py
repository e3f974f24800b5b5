"""The workloads in scratchnn, through the same step that Trainer takes."""

import itertools

from workloads import LEARNING_RATE, MAX_GRAD, Workload

import scratchnn
from scratchnn.training.step import TrainingStep


class Runner:
    """Batches start on the host, so checking them and moving them is part of the time."""

    def __init__(self, work: Workload, device: str) -> None:
        scratchnn.set_device(device, mode="replayed")
        kind = scratchnn.PeekySeq2seq if work.source_steps else scratchnn.Rnnlm
        model = kind(work.vocab, work.wordvec, work.hidden, cell=work.cell, num_layers=work.layers)
        self.step = TrainingStep(model, scratchnn.Adam(LEARNING_RATE), MAX_GRAD)
        self.batches = itertools.cycle(work.batches())

    def run(self, steps: int) -> float:
        for xs, ts in itertools.islice(self.batches, steps):
            loss = self.step(xs, ts)
        return float(loss)

    def gpu_bytes(self) -> int:
        pools = [scratchnn.xp.get_default_memory_pool()]
        if self.step.replayed:
            pools.append(self.step.replayed.pool)
        return sum(pool.total_bytes() for pool in pools)
