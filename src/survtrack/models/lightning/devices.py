"""Which processor or GPU a fit uses, and its random numbers there."""

import functools
import multiprocessing
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

from survtrack.core.errors import InputError

# Finding the libraries takes as long as a small fit.
_thread_pools = functools.cache(ThreadpoolController)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch and hold it and NumPy to one thread, on which sums are repeatable. The caller's state is put back."""
    threads = torch.get_num_threads()
    cards = [own_card()] if device == "cuda" else []
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=cards), _thread_pools().limit(limits=1, user_api="blas"):
            torch.default_generator.manual_seed(seed)
            # Each GPU has a generator of its own.
            for card in cards:
                with torch.cuda.device(card):
                    torch.cuda.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def own_card() -> int:
    """Worker processes take the GPUs in turn, by the number in their names, or else by their process id."""
    if not torch.cuda.is_available():
        raise InputError("device=cuda was asked for, but torch finds no GPU. Use device=cpu.")
    if multiprocessing.parent_process() is None:
        return torch.cuda.current_device()
    numbers = re.findall(r"\d+", multiprocessing.current_process().name)
    return (int(numbers[-1]) if numbers else os.getpid()) % torch.cuda.device_count()
