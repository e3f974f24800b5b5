"""Machine code for the CPU, through llvmlite. docs/compiler.md is the guide."""
