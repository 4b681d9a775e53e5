/* What stands around an expression in C. Only numbers are recorded. */
#define __RUNNER_TYPE(v) _Generic(v, float: 96 + 4, double: 96 + 8, char: 128 + 1, \
    long double: 192 + __LDBL_MANT_DIG__ / 4, signed char: 32 + 1, short: 32 + 2, int: 32 + 4, \
    long: 32 + sizeof(long), long long: 32 + 8, \
    default: __builtin_classify_type(v) - 1u < 4 && sizeof(v) <= 8 ? 64 + sizeof(v) : 0)
#define __RUNNER_IN(n) (__extension__({ __auto_type __runner##n = ((void)0,
#define __RUNNER_INTO(n, ...) (__extension__({ __VA_ARGS__ __runner##n = (
#define __RUNNER_OUT(n) ); \
    enum { __runner_type = __RUNNER_TYPE(__runner##n) }; \
    _Generic(__runner##n, char: __runner_see(n##u << 8 | __runner_type, &__runner##n), \
      default: (__runner_type ? __runner_see(n##u << 8 | __runner_type, &__runner##n) : 0, __runner##n)); }))
#define __RUNNER_SETTLED(n) ); __asm__("" : "+m"(__runner##n)); __runner##n; }))
#define __RUNNER_IS_NUMBER(...) (__builtin_classify_type(__VA_ARGS__) - 1u < 4 || __builtin_classify_type(__VA_ARGS__) == 8)
