"""Deep learning for sequences, written from scratch on NumPy. docs/library.md is the reference."""

from scratchnn.backend import (
    concatenate,
    fused,
    get_device,
    matmul,
    set_device,
    to_cpu,
    to_device,
    to_gpu,
    xp,
)
from scratchnn.backend.processes import data_parallel
from scratchnn.errors import DeviceError, DivergedError, InputError
from scratchnn.layers.activations import Sigmoid, Softmax, sigmoid, softmax
from scratchnn.layers.affine import Affine, MatMul, TimeAffine
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.base import Composite, Layer
from scratchnn.layers.bidirectional import TimeBidirectional, TimeBiLSTM
from scratchnn.layers.cell import Cell, split
from scratchnn.layers.dropout import Dropout, TimeDropout
from scratchnn.layers.embedding import Embedding, TimeEmbedding, TimeOneHot
from scratchnn.layers.gradient_check import gradient_check
from scratchnn.layers.gru import GRU, TimeGRU
from scratchnn.layers.losses import (
    SigmoidWithLoss,
    SoftmaxWithLoss,
    TimeAffineWithLoss,
    TimeSoftmaxWithLoss,
    cross_entropy_error,
)
from scratchnn.layers.lstm import LSTM, TimeLSTM
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.repeat import RepeatVector
from scratchnn.layers.rnn import RNN, TimeRNN
from scratchnn.layers.stack import TimeStack
from scratchnn.layers.tied import remove_duplicate
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.base import BaseModel
from scratchnn.models.language import BetterRnnlm, BetterRnnlmGen, Rnnlm, RnnlmGen, SimpleRnnlm
from scratchnn.models.peeky import PeekySeq2seq
from scratchnn.models.repeat import RepeatSeq2seq
from scratchnn.models.seq2seq import Seq2seq
from scratchnn.solver import Solver, text_formats
from scratchnn.storage.model_file import load, save
from scratchnn.training.clipping import clip_grads
from scratchnn.training.evaluation import eval_loss, eval_perplexity, eval_seq2seq
from scratchnn.training.optimizers import SGD, AdaGrad, Adam, AdamW, Momentum, Nesterov, RMSprop
from scratchnn.training.schedules import cosine_schedule, linear_schedule
from scratchnn.training.trainer import RnnlmTrainer, Trainer

__version__ = "0.1.0"

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "SGD",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Affine",
    "AttentionSeq2seq",
    "BaseModel",
    "BetterRnnlm",
    "BetterRnnlmGen",
    "Cell",
    "Composite",
    "DeviceError",
    "DivergedError",
    "Dropout",
    "Embedding",
    "InputError",
    "Layer",
    "LayerNorm",
    "MatMul",
    "Momentum",
    "Nesterov",
    "PeekySeq2seq",
    "RMSprop",
    "RepeatSeq2seq",
    "RepeatVector",
    "Rnnlm",
    "RnnlmGen",
    "RnnlmTrainer",
    "Seq2seq",
    "Sigmoid",
    "SigmoidWithLoss",
    "SimpleRnnlm",
    "Softmax",
    "SoftmaxWithLoss",
    "Solver",
    "TimeAffine",
    "TimeAffineWithLoss",
    "TimeAttention",
    "TimeBiLSTM",
    "TimeBidirectional",
    "TimeDropout",
    "TimeEmbedding",
    "TimeGRU",
    "TimeLSTM",
    "TimeOneHot",
    "TimeRNN",
    "TimeRecurrent",
    "TimeSoftmaxWithLoss",
    "TimeStack",
    "Trainer",
    "clip_grads",
    "concatenate",
    "cosine_schedule",
    "cross_entropy_error",
    "data_parallel",
    "eval_loss",
    "eval_perplexity",
    "eval_seq2seq",
    "fused",
    "get_device",
    "gradient_check",
    "linear_schedule",
    "load",
    "matmul",
    "remove_duplicate",
    "save",
    "set_device",
    "sigmoid",
    "softmax",
    "split",
    "text_formats",
    "to_cpu",
    "to_device",
    "to_gpu",
    "xp",
]
