"""Every feature at a usual size, and at ten times the rows or the columns: python -m benchmarks.sweep"""
