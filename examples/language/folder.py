"""Pebble's constant folder. Its backend, machine.c, must give the same answers."""

import math
import operator

MIN = -(2**63)


class Trap(Exception):
    """The operation is certain to trap."""


def wrap(n):
    return (n - MIN) % 2**64 + MIN


def quotient(a, b):
    if b == 0:
        raise Trap("division by zero")
    if a == MIN and b == -1:
        raise Trap("overflow")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def float_quotient(a, b):
    return a / b if b != 0 else a * math.copysign(math.inf, b)


ANY = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "USub": operator.neg,
    "Not": operator.not_,
    "Invert": operator.invert,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}

INTEGER = ANY | {
    "Div": quotient,
    "Mod": lambda a, b: a - quotient(a, b) * b,
    "LShift": lambda a, b: a << (b & 63),
    "RShift": lambda a, b: a >> (b & 63),
}

FLOAT = ANY | {"Div": float_quotient}


def fold(name, operands):
    result = (FLOAT if type(operands[0]) is float else INTEGER)[name](*operands)
    return wrap(result) if type(result) is int else result
