"""Deep learning for sequences, written from scratch on NumPy. docs/library.md is the reference."""

from scratchnn.backend import (
    concatenate,
    fused,
    get_device,
    matmul,
    scan,
    set_device,
    to_cpu,
    to_device,
    to_gpu,
    xp,
)
from scratchnn.backend.processes import data_parallel
from scratchnn.decoding.beam import beam_search
from scratchnn.decoding.greedy import greedy
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import DeviceError, DivergedError, InputError, Interrupted
from scratchnn.layers.activations import GELU, ReLU, Sigmoid, Softmax, sigmoid, softmax
from scratchnn.layers.affine import Affine, MatMul, TimeAffine
from scratchnn.layers.attention import Attention, AttentionWeight, TimeAttention, WeightSum
from scratchnn.layers.base import Layer
from scratchnn.layers.bidirectional import TimeBidirectional, TimeBiLSTM
from scratchnn.layers.block import Residual, TransformerBlock
from scratchnn.layers.cell import Cell, split
from scratchnn.layers.composite import Composite
from scratchnn.layers.dropout import Dropout, TimeDropout
from scratchnn.layers.embedding import Embedding, TimeEmbedding, TimeOneHot
from scratchnn.layers.gradient_check import gradient_check
from scratchnn.layers.gru import GRU, TimeGRU
from scratchnn.layers.indices import lengths_of
from scratchnn.layers.last_step import LastStep
from scratchnn.layers.losses import (
    MeanSquaredError,
    SigmoidWithLoss,
    SoftmaxWithLoss,
    TimeAffineWithLoss,
    TimeSoftmaxWithLoss,
    cross_entropy_error,
)
from scratchnn.layers.lstm import LSTM, TimeLSTM
from scratchnn.layers.multi_head import MultiHeadAttention
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.positions import Positions
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.repeat import RepeatVector
from scratchnn.layers.rnn import RNN, TimeRNN
from scratchnn.layers.sequential import Sequential
from scratchnn.layers.stack import TimeStack
from scratchnn.layers.tied import remove_duplicate
from scratchnn.models.architecture import Architecture
from scratchnn.models.attention import AttentionDecoder, AttentionEncoder, AttentionSeq2seq
from scratchnn.models.base import BaseModel, Model
from scratchnn.models.classifier import Classifier
from scratchnn.models.growing import with_vocabulary
from scratchnn.models.language import BetterRnnlm, BetterRnnlmGen, Rnnlm, RnnlmGen, SimpleRnnlm
from scratchnn.models.peeky import PeekyDecoder, PeekySeq2seq
from scratchnn.models.regressor import Regressor
from scratchnn.models.repeat import RepeatSeq2seq
from scratchnn.models.residual import ResidualSeq2seq
from scratchnn.models.seq2seq import Decoder, Encoder, Seq2seq
from scratchnn.models.tagger import Tagger
from scratchnn.models.transformer import TransformerLM, TransformerSeq2seq
from scratchnn.pipelines.haiku import haiku
from scratchnn.pipelines.model_file import load, save
from scratchnn.pipelines.solver import Solver, text_formats
from scratchnn.pipelines.translation_scores import eval_translation
from scratchnn.pipelines.translator import Translator
from scratchnn.pipelines.writer import Writer
from scratchnn.plots.explorer import explore
from scratchnn.plots.figures import plot_attention
from scratchnn.text.levels import learn_tokenizer
from scratchnn.training.clipping import clip_grads
from scratchnn.training.evaluation import eval_loss, eval_perplexity, eval_seq2seq
from scratchnn.training.optimizers import (
    SGD,
    AdaGrad,
    Adam,
    AdamW,
    Momentum,
    Nesterov,
    Optimizer,
    RMSprop,
)
from scratchnn.training.options import Epoch
from scratchnn.training.schedules import cosine_schedule, linear_schedule
from scratchnn.training.soap import SOAP
from scratchnn.training.trainer import RnnlmTrainer, Trainer

__version__ = "0.5.0"

__all__ = [
    "GELU",
    "GRU",
    "LSTM",
    "RNN",
    "SGD",
    "SOAP",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Affine",
    "Architecture",
    "Attention",
    "AttentionDecoder",
    "AttentionEncoder",
    "AttentionSeq2seq",
    "AttentionWeight",
    "BaseModel",
    "BetterRnnlm",
    "BetterRnnlmGen",
    "Cell",
    "Classifier",
    "Composite",
    "Decoder",
    "DeviceError",
    "DivergedError",
    "Dropout",
    "Embedding",
    "Encoder",
    "Epoch",
    "InputError",
    "Interrupted",
    "LastStep",
    "Layer",
    "LayerNorm",
    "MatMul",
    "MeanSquaredError",
    "Model",
    "Momentum",
    "MultiHeadAttention",
    "Nesterov",
    "Optimizer",
    "PeekyDecoder",
    "PeekySeq2seq",
    "Positions",
    "RMSprop",
    "ReLU",
    "Regressor",
    "RepeatSeq2seq",
    "RepeatVector",
    "Residual",
    "ResidualSeq2seq",
    "Rnnlm",
    "RnnlmGen",
    "RnnlmTrainer",
    "Sampler",
    "Seq2seq",
    "Sequential",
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
    "TransformerBlock",
    "TransformerLM",
    "TransformerSeq2seq",
    "Translator",
    "WeightSum",
    "Writer",
    "beam_search",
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
    "greedy",
    "haiku",
    "learn_tokenizer",
    "lengths_of",
    "linear_schedule",
    "load",
    "matmul",
    "plot_attention",
    "remove_duplicate",
    "save",
    "scan",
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
