#!/usr/bin/env bash
# Fuzzes the MPS reader for ten minutes, under AddressSanitizer and UndefinedBehaviorSanitizer. It needs Clang
# and `pip install atheris`. Arguments go to libFuzzer: -max_total_time=SECONDS, or a saved input to run again.
set -euo pipefail
cd "$(dirname "$0")/../.."
library=$PWD/build/fuzz/lib

CC=clang CFLAGS=-fsanitize=fuzzer-no-link CONVEXDET_BUILD=sanitize \
    python setup.py --quiet build --build-lib "$library" > /dev/null

# Atheris's library holds libFuzzer and both sanitizers. -P keeps the checkout from shadowing the build.
LD_PRELOAD=$(python -c "import atheris; print(atheris.path())")/asan_with_fuzzer.so \
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
PYTHONPATH=$library:. \
    python -P -m tests.lp.fuzz_mps -max_total_time=600 "$@"
