"""The sections of benchmark.py. Each takes `quick` and yields paragraphs of Markdown."""
