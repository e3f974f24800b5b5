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
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import DeviceError, DivergedError, InputError, Interrupted
from scratchnn.exploring.page import explore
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
from scratchnn.models.growing import with_vocabulary
from scratchnn.models.language import BetterRnnlm, BetterRnnlmGen, Rnnlm, RnnlmGen, SimpleRnnlm
from scratchnn.models.peeky import PeekySeq2seq
from scratchnn.models.repeat import RepeatSeq2seq
from scratchnn.models.residual import ResidualSeq2seq
from scratchnn.models.seq2seq import Seq2seq
from scratchnn.models.tagger import Tagger
from scratchnn.poet import haiku
from scratchnn.solver import Solver, text_formats
from scratchnn.storage.model_file import load, save
from scratchnn.text.levels import learn_tokenizer
from scratchnn.training.clipping import clip_grads
from scratchnn.training.evaluation import eval_loss, eval_perplexity, eval_seq2seq
from scratchnn.training.optimizers import SGD, AdaGrad, Adam, AdamW, Momentum, Nesterov, RMSprop
from scratchnn.training.options import Epoch
from scratchnn.training.schedules import cosine_schedule, linear_schedule
from scratchnn.training.soap import SOAP
from scratchnn.training.trainer import RnnlmTrainer, Trainer
from scratchnn.training.translation_scores import eval_translation
from scratchnn.translator import Translator
from scratchnn.writer import Writer

__version__ = "0.4.0"

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "SGD",
    "SOAP",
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
    "Epoch",
    "InputError",
    "Interrupted",
    "Layer",
    "LayerNorm",
    "MatMul",
    "Momentum",
    "Nesterov",
    "PeekySeq2seq",
    "RMSprop",
    "RepeatSeq2seq",
    "RepeatVector",
    "ResidualSeq2seq",
    "Rnnlm",
    "RnnlmGen",
    "RnnlmTrainer",
    "Sampler",
    "Seq2seq",
    "Sigmoid",
    "SigmoidWithLoss",
    "SimpleRnnlm",
    "Softmax",
    "SoftmaxWithLoss",
    "Solver",
    "Tagger",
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
    "Translator",
    "Writer",
    "clip_grads",
    "concatenate",
    "cosine_schedule",
    "cross_entropy_error",
    "data_parallel",
    "eval_loss",
    "eval_perplexity",
    "eval_seq2seq",
    "eval_translation",
    "explore",
    "fused",
    "get_device",
    "gradient_check",
    "haiku",
    "learn_tokenizer",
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
    "with_vocabulary",
    "xp",
]
