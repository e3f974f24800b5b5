"""What test_mpi.py runs, alone and under mpiexec: job, device, file to write."""

import sys

import numpy as np
from helpers import V, batch, build, copies

import scratchnn as nn

job, device, out = sys.argv[1:]

with nn.data_parallel() as world:
    nn.set_device(device, mode="replayed")
    # Ranks start from different weights and random states, and must end up with rank 0's.
    peeky, tied = build("peeky", seed=world.rank), build("tied-rnnlm", seed=world.rank)
    corpus, trainer = np.arange(61) ** 2 % V, nn.Trainer(peeky, nn.Momentum(0.1))

    def callback(epoch):
        if job == "fail" and world.rank == 1:
            raise RuntimeError("rank 1 has failed")
        return epoch.number == 3 and world.rank == world.size - 1

    # Rows of unequal length, and batches of 3, 3 and 1.
    trainer.fit(*batch(rows=7, padded=True), 9, 3, 0.5, valid=batch(), callbacks=[callback])
    nn.RnnlmTrainer(tied, nn.Adam(0.01)).fit(corpus[:-1], corpus[1:], 2, 3, 4, 0.5)
    nn.Trainer(build("seq2seq"), nn.SGD()).fit(*batch(), minutes=0.002 * (1 + world.rank))
    print("finished")
    np.savez(f"{out}{world.rank}", trainer.loss_list, *copies(peeky.params + tied.params))
