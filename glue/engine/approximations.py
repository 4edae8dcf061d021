"""Float32 stand-ins for `math` functions in the search. A call into libm would stop vectorisation."""

from nearglue.maths import clip, multiply_add


def _nearest_integer(x: float) -> float:
    return (x + 12582912.0) - 12582912.0  # at 1.5 * 2**23, float32 has no bits left for a fraction


def _within_quarter_turn(x: float) -> tuple[float, float]:
    """Split x into k * pi + rest; return the rest and (-1)**k."""
    k = _nearest_integer(x * 0.3183098861837907)
    rest = multiply_add(k, -9.676535897932795e-4, multiply_add(k, -3.140625, x))  # pi in two parts
    half = 0.5 * k
    return rest, multiply_add(abs(half - _nearest_integer(half)), -4.0, 1.0)


def sin(x: float) -> float:
    rest, sign = _within_quarter_turn(float(x))
    square = rest * rest
    series = multiply_add(square, -1 / 39916800, 1 / 362880)
    series = multiply_add(square, series, -1 / 5040)
    series = multiply_add(square, series, 1 / 120)
    series = multiply_add(square, series, -1 / 6)
    return sign * multiply_add(square * rest, series, rest)


def cos(x: float) -> float:
    rest, sign = _within_quarter_turn(float(x))
    square = rest * rest
    series = multiply_add(square, 1 / 479001600, -1 / 3628800)
    series = multiply_add(square, series, 1 / 40320)
    series = multiply_add(square, series, -1 / 720)
    series = multiply_add(square, series, 1 / 24)
    series = multiply_add(square, series, -1 / 2)
    return sign * multiply_add(square, series, 1.0)


def tanh(x: float) -> float:
    """Lambert's continued fraction, cut after seven terms. It reaches 1 just beyond the clip."""
    x = clip(float(x), -4.97, 4.97)
    square = x * x
    odd = multiply_add(multiply_add(square + 378.0, square, 17325.0), square, 135135.0)
    even = multiply_add(multiply_add(multiply_add(square, 28.0, 3150.0), square, 62370.0), square, 135135.0)
    return x * odd / even
