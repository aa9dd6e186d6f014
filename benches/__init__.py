"""The benchmarks that `scripts/bench` runs. Each module lists its own in `SECTIONS`."""
