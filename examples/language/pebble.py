"""The compiler of Pebble, a toy language with Python's syntax: pebble.py SOURCE HEADER.

It folds what it can with folder.py, and writes the rest as code for machine.c.
"""

import ast
import struct
import sys
from collections import namedtuple

from folder import Trap, fold, wrap

# An expression: its type, its value if that is known, and the code that pushes it.
Compiled = namedtuple("Compiled", "type value code")
TYPES = {"int": int, "float": float, "bool": bool}
COMPARISONS = {"Eq", "NotEq", "Lt", "LtE", "Gt", "GtE"}
functions = {}
program = []


def constant(value):
    bits = struct.unpack("Q", struct.pack("d", value))[0] if type(value) is float else value % 2**64
    return Compiled(type(value), value, ["Push", f"{bits}u"])


def operation(op, operands):
    name, first = type(op).__name__, operands[0].type
    if all(operand.value is not None for operand in operands):
        return constant(fold(name, [operand.value for operand in operands]))
    code = [word for operand in operands for word in operand.code]
    return Compiled(bool if name in COMPARISONS else first, None, code + [("Float" if first is float else "") + name])


def call(name, arguments):
    if name == "opaque":
        return arguments[0]._replace(value=None)
    if name == "from_bits":
        return constant(struct.unpack("d", struct.pack("q", arguments[0].value))[0])
    function, address = functions[name]
    if arguments and all(argument.value is not None for argument in arguments):
        try:
            inlined = expression(function.body[0].value, {p.arg: a for p, a in zip(function.args.args, arguments)})
            print(f"note: inlined {name}")
            return inlined._replace(value=None)
        except Trap:
            pass
    code = [word for argument in arguments for word in argument.code]
    return Compiled(TYPES[function.returns.id], None, code + ["Call", address, len(arguments)])


def expression(node, names):
    def each(*nodes):
        return [expression(node, names) for node in nodes]

    if isinstance(node, ast.Constant):
        return constant(wrap(node.value) if type(node.value) is int else node.value)
    if isinstance(node, ast.Name):
        return names.get(node.id) or constant({"true": True, "false": False}[node.id])
    if isinstance(node, ast.UnaryOp):
        return operation(node.op, each(node.operand))
    if isinstance(node, ast.BinOp):
        return operation(node.op, each(node.left, node.right))
    if isinstance(node, ast.Compare):
        return operation(node.ops[0], each(node.left, node.comparators[0]))
    if isinstance(node, ast.Call):
        return call(node.func.id, each(*node.args))
    left, decisive = expression(node.values[0], names), isinstance(node.op, ast.Or)
    if left.value is not None:
        return left if left.value == decisive else expression(node.values[1], names)
    # The right side may not run, so a trap in it is not certain, and nothing in it is folded.
    right = expression(Unfolded().visit(node.values[1]), {n: c._replace(value=None) for n, c in names.items()})
    return Compiled(bool, None, left.code + ["SkipIf", int(decisive), len(right.code)] + right.code)


class Unfolded(ast.NodeTransformer):
    def visit_Call(self, node):
        return self.hide(node) if node.func.id == "from_bits" else self.generic_visit(node)

    def hide(self, node):
        return ast.Call(ast.Name("opaque"), [node], [])

    visit_Constant = hide


def statement(node):
    if isinstance(node, ast.FunctionDef):
        parameters = enumerate(node.args.args)
        names = {p.arg: Compiled(TYPES[p.annotation.id], None, ["Parameter", place]) for place, p in parameters}
        body = expression(node.body[0].value, names)
        if body.value is not None and not names:
            print(f"note: folded the body of {node.name}")
        functions[node.name] = node, len(program) + 2
        return ["Skip", len(body.code) + 1, *body.code, "Return"]
    if isinstance(node, ast.If):
        condition = expression(node.test, {"argument": Compiled(int, None, ["Argument"])})
        body = statement(node.body[0])
        return condition.code + ["SkipUnless", len(body)] + body
    arguments = node.value.args
    if len(arguments) == 1:
        return [word for letter in arguments[0].value + "\n" for word in ("Letter", ord(letter))]
    return expression(arguments[0], {}).code + expression(arguments[1], {}).code + ["Print"]


def main(source, header):
    with open(source) as text:
        nodes = ast.parse(text.read()).body
    # The functions come first, and a refusal of one stops the compiler before their callers.
    for part in (True, False):
        refused = False
        for node in (node for node in nodes if isinstance(node, ast.FunctionDef) == part):
            try:
                program.extend(statement(node))
            except Trap as trap:
                print(f"{source}:{node.lineno}: error: certain {trap}")
                refused = True
        if refused:
            sys.exit(1)
    with open(header, "w") as out:
        out.writelines(f"{word},\n" for word in program)


if sys.argv[1:] == ["--version"]:
    print("pebble 1.0")
else:
    main(*sys.argv[1:])
