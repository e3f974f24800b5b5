#!/usr/bin/env bash
# Every GPU test, then the benchmark: beside PyTorch in float32 and in TF32, and last beside JAX,
# which is slow to compile. It needs CuPy, PyTorch, JAX for CUDA and the extra "test", but no
# network and no installation of scratchnn.
set -euo pipefail
cd "$(dirname "$0")/.."
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
python -m pytest -q -m gpu --gpu "$@"
benchmark="python benchmarks/run.py --device gpu --rounds 3 --seconds 0.1"
steps="addition char-lstm ptb-small ptb-medium translation"
echo float32 && $benchmark --no-jax
echo TF32 && CUPY_TF32=1 $benchmark --no-jax --only $steps
echo float32 && $benchmark --only $steps
