"""What a study computes once its models are compared, one analysis a file, named by its key under `analyses`.

Each has `Options`, and a `run(finished, options)` that returns tables by name. It may also have
`by_default(plan)`, to run unasked, and `check(plan, options)`, to refuse a mistake before anything is fitted.
"""
