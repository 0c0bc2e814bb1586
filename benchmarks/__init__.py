"""Speed and accuracy beside other learners. Run `python -m benchmarks --help`."""
