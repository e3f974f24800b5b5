#!/usr/bin/env bash
# Every GPU test, then the GPU benchmark in float32 and in TF32. It needs CuPy, PyTorch, JAX for
# CUDA and the extra "test", but no network and no installation of scratchnn.
set -euo pipefail
cd "$(dirname "$0")/.."
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
python -m pytest -q -m gpu --gpu "$@"
for tf32 in 0 1; do
    printf '\nCUPY_TF32=%s\n' "$tf32"
    CUPY_TF32=$tf32 python benchmarks/run.py --device gpu --rounds 5 --seconds 0.15
done
