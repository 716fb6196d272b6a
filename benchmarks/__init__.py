"""Speed measurements. Run one as `python -m benchmarks.NAME`."""
