"""How well `auto` predicts: python -m benchmarks.auto"""
