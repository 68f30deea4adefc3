"""Sums of logarithms, which are most of the cost of judging a mixture."""

import numpy as np

from spark_anchor.runtime.compiled import vector_kernel

_ROOT_HALF = np.uint64(0x3FE6A09E667F3BCD)  # the bits of sqrt(1/2)
_ONE = np.uint64(0x3FF0000000000000)
_FRACTION = np.uint64(0x000FFFFFFFFFFFFF)


@vector_kernel
def log_sum(weights: np.ndarray, values: np.ndarray) -> float:
    """Return sum_i weights_i log values_i. A value of 0 has a log of about -709.

    The C library's log takes one number at a time; this compiles to SIMD. Write a value as 2^e m
    with m near 1: then log m = 2 atanh((m - 1) / (m + 1)), whose series is short.
    """
    total = 0.0
    for i in range(len(weights)):
        bits = np.float64(values[i]).view(np.uint64) + (_ONE - _ROOT_HALF)
        exponent = np.float64(np.int32(bits >> np.uint64(52))) - 1023
        m = np.uint64((bits & _FRACTION) + _ROOT_HALF).view(np.float64)
        z = (m - 1) / (m + 1)
        s = z * z
        tail = 2 / 11 + s * (2 / 13 + s * (2 / 15 + s * (2 / 17 + s * (2 / 19))))
        head = 2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9))))
        series = head + (s * s) * (s * s) * s * tail
        total += weights[i] * (exponent * 0.6931471805599453 + z * series)
    return total
