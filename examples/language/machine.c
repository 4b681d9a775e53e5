/* Pebble's backend: a stack machine, built for each target with a program inside it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  Halt, Push, Parameter, Argument, Call, Return, Skip, SkipIf, SkipUnless, Letter, Print,
  Not, Invert, USub, Add, Sub, Mult, Div, Mod, LShift, RShift, BitAnd, BitOr, BitXor,
  Eq, NotEq, Lt, LtE, Gt, GtE,
  FloatUSub, FloatAdd, FloatSub, FloatMult, FloatDiv, FloatEq, FloatNotEq, FloatLt, FloatLtE, FloatGt, FloatGtE,
};

static const uint64_t program[] = {
#include "program.h"
  Halt,
};

typedef union { uint64_t u; int64_t i; double f; } Word;

static int64_t argument;

static void trap(const char *why) {
  fprintf(stderr, "pebble: %s\n", why);
  exit(70);
}

static void check_division(int64_t a, int64_t b) {
  if (b == 0) trap("division by zero");
  if (a == INT64_MIN && b == -1) trap("overflow");
}

#define BINARY(op, field, value) case op: b = *top--; a = *top; top->field = (value); break

static Word run(const uint64_t *at, const Word *parameters) {
  Word stack[256], *top = stack, a, b;
  for (;;) switch (*at++) {
    case Halt: exit(0);
    case Push: (++top)->u = *at++; break;
    case Parameter: *++top = parameters[*at++]; break;
    case Argument: (++top)->i = argument; break;
    case Call: top -= at[1]; top++; *top = run(program + at[0], top); at += 2; break;
    case Return: return *top;
    case Skip: at += 1 + *at; break;
    case SkipIf: if (top->u == at[0]) at += at[1]; else top--; at += 2; break;
    case SkipUnless: at += 1 + ((top--)->u ? 0 : *at); break;
    case Letter: putchar(*at++); break;
    case Print: top -= 2; printf("%ld 0x%lx\n", top[1].i, top[2].u); break;
    case Not: top->u = !top->u; break;
    case Invert: top->u = ~top->u; break;
    case USub: top->u = -top->u; break;
    case FloatUSub: top->f = -top->f; break;
    BINARY(Add, u, a.u + b.u);
    BINARY(Sub, u, a.u - b.u);
    BINARY(Mult, u, a.u * b.u);
    BINARY(Div, i, (check_division(a.i, b.i), a.i / b.i));
    BINARY(Mod, i, (check_division(a.i, b.i), a.i % b.i));
    BINARY(LShift, u, a.u << (b.u & 63));
    BINARY(RShift, i, a.i >> (b.u & 63));
    BINARY(BitAnd, u, a.u & b.u);
    BINARY(BitOr, u, a.u | b.u);
    BINARY(BitXor, u, a.u ^ b.u);
    BINARY(Eq, u, a.i == b.i);
    BINARY(NotEq, u, a.i != b.i);
    BINARY(Lt, u, a.i < b.i);
    BINARY(LtE, u, a.i <= b.i);
    BINARY(Gt, u, a.i > b.i);
    BINARY(GtE, u, a.i >= b.i);
    BINARY(FloatAdd, f, a.f + b.f);
    BINARY(FloatSub, f, a.f - b.f);
    BINARY(FloatMult, f, a.f * b.f);
    BINARY(FloatDiv, f, a.f / b.f);
    BINARY(FloatEq, u, a.f == b.f);
    BINARY(FloatNotEq, u, a.f != b.f);
    BINARY(FloatLt, u, a.f < b.f);
    BINARY(FloatLtE, u, a.f <= b.f);
    BINARY(FloatGt, u, a.f > b.f);
    BINARY(FloatGtE, u, a.f >= b.f);
  }
}

int main(int count, char **arguments) {
  argument = count > 1 ? atol(arguments[1]) : 0;
  setvbuf(stdout, NULL, _IOLBF, 0);
  run(program, NULL);
}
