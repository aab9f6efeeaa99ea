"""Separated text straight to a float32 matrix. A general reader builds a column for every sample, and is slower."""

import numpy as np

from survtrack.core.arrays import Array
from survtrack.core.kernels import compiled

_POWERS = 10.0 ** np.arange(23)
_NEWLINE, _QUOTE, _MINUS, _ZERO, _N, _A = (ord(character) for character in '\n"-0NA')


@compiled()
def parse_block(
    text: Array, sep: int, mark: int, slots: Array, values: Array, cells: Array, places: Array
) -> tuple[int, int, int, int, int]:
    """Parse whole lines into `values`, where field k goes to column `slots[k]`.

    Only plain decimals, empty cells and NA are parsed here. Any other cell, and every label (slot -1), is copied to
    `cells` with a newline after it, and `places` gets its row * fields + field.
    Returns the rows, lines, copied cells and their bytes, and the fields of a ragged line that stopped it, or 0.
    """
    width = len(slots)
    at = np.uint64(0)
    row = 0
    line = 0
    copied = 0
    size = 0
    one = np.uint64(1)
    while at < len(text):
        field = 0
        quoted = False
        copied_before = copied
        size_before = size
        while True:
            start = at
            negative = text[at] == _MINUS
            if negative:
                at += one
            digits = 0
            first = at
            while _ZERO <= text[at] <= _ZERO + 9:
                digits = digits * 10 + (text[at] - _ZERO)
                at += one
            count = int(np.int64(at - first))
            decimals = 0
            if text[at] == mark:
                at += one
                while _ZERO <= text[at] <= _ZERO + 9 and digits < 10**16 and decimals < 22:
                    digits = digits * 10 + (text[at] - _ZERO)
                    decimals += 1
                    at += one
                # Digits past the seventeenth are far below a float32's precision.
                while _ZERO <= text[at] <= _ZERO + 9:
                    at += one
            is_plain = count + decimals > 0 and count < 17
            value = digits / _POWERS[decimals] if is_plain else np.nan
            if is_plain and text[at] | 32 == 101:
                at, value = _with_exponent(text, at, value)
            elif at == start and text[at] == _N and text[at + one] == _A:
                at += one + one
                is_plain = True
            slot = slots[field] if field < width else -1
            if slot >= 0 and (text[at] == sep or text[at] == _NEWLINE) and (is_plain or at == start):
                values[row, slot] = -value if negative else value
            else:
                at = start
                quoted = False
                while text[at] != _NEWLINE and (quoted or text[at] != sep):
                    quoted ^= text[at] == _QUOTE and (quoted or at == start)
                    cells[size] = text[at]
                    at += one
                    size += 1
                cells[size] = _NEWLINE
                places[copied] = row * width + field
                size = size + 1
                copied = copied + 1
            field += 1
            at += one
            if text[at - one] == _NEWLINE:
                break
        line += 1
        if field == width:
            row += 1
        elif field == 1 and not quoted:
            copied, size = copied_before, size_before
        else:
            return row, line, copied, size, field
    return row, line, copied, size, 0


@compiled()
def _with_exponent(text: Array, at: np.uint64, value: float) -> tuple[np.uint64, float]:
    """The position after an exponent such as e-05, and the value scaled by it. Neither moves if there is none."""
    end = np.int64(at) + 1
    exponent = 0
    sign = -1 if text[end] == _MINUS else 1
    end += text[end] == _MINUS or text[end] == 43
    first = end
    while _ZERO <= text[end] <= _ZERO + 9 and exponent < 30:
        exponent = exponent * 10 + (text[end] - _ZERO)
        end += 1
    return (np.uint64(end), value * 10.0 ** (sign * exponent)) if end > first else (at, value)
