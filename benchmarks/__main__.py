"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import sys
from importlib import import_module
from pathlib import Path

names = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(names)}")
for name in sys.argv[1:] or names:
    print(f"\n## {name}")
    import_module(f"benchmarks.bench_{name}").main()
