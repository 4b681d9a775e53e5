// What stands before an expression in C++, with a comma. The comma is overloaded for numbers
// alone, so every other value keeps its type, its category and its lifetime.
namespace __runner {
template <class T> struct number {};
template <class T> struct number<const T> : number<T> {};
#define __RUNNER_NUMBER(T, code) template <> struct number<T> { typedef T type; enum { tag = code }; };
#define __RUNNER_INTEGER(T) __RUNNER_NUMBER(T, ((T)-1 < (T)0 ? 32 : 64) + sizeof(T))
#define __RUNNER_BOTH(T) __RUNNER_INTEGER(signed T) __RUNNER_INTEGER(unsigned T)
__RUNNER_INTEGER(bool) __RUNNER_INTEGER(char) __RUNNER_BOTH(char) __RUNNER_BOTH(short)
__RUNNER_BOTH(int) __RUNNER_BOTH(long) __RUNNER_BOTH(long long)
__RUNNER_NUMBER(float, 96 + 4) __RUNNER_NUMBER(double, 96 + 8)
__RUNNER_NUMBER(long double, 192 + __LDBL_MANT_DIG__ / 4)

template <class T> T seen(unsigned n, T v) { __runner_see(n << 8 | number<T>::tag, &v); return v; }
template <class T> T hidden(T v) { __asm__("" : "+m"(v)); return v; }
template <class T> constexpr T see(unsigned n, T v) {
  return __builtin_is_constant_evaluated() ? v : n == ~0u ? hidden(v) : seen(n, v);
}

// The operand of an operator.
struct value { unsigned n; };
template <class T> constexpr typename number<T>::type operator,(value s, T v) { return see(s.n, v); }

// What may be bound to a reference.
struct bound { unsigned n; };
template <class T> constexpr typename number<T>::type operator,(bound s, T &&v) { return see(s.n, v); }
template <class T, class = typename number<T>::type>
constexpr T &operator,(bound s, T &v) { return (void)see(s.n, v), v; }

// An assignment, whose variable takes any other value that it is handed.
struct stored { unsigned n; };
template <class T, class = typename number<T>::type>
constexpr T &operator,(stored s, T &v) { return v = see(s.n, v); }

// What initialises a T.
template <class T> struct into { unsigned n; };
template <class T, class U, class = typename number<U>::type>
constexpr typename number<T>::type operator,(into<T> s, U v) {
  return see(s.n, static_cast<typename number<T>::type>(v));
}

#if __cplusplus >= 201703L
// The arguments of a call. Braces evaluate them from left to right.
template <class... T> struct in_order {
  template <class F, class... A> constexpr decltype(auto) call(F f, A &&...a) { return f(static_cast<A &&>(a)...); }
};
template <class H, class... T> struct in_order<H, T...> {
  H &&head;
  in_order<T...> tail;
  constexpr in_order(H &&h, T &&...t) : head(static_cast<H &&>(h)), tail{static_cast<T &&>(t)...} {}
  template <class F, class... A> constexpr decltype(auto) call(F f, A &&...a) {
    return tail.call(f, static_cast<A &&>(a)..., static_cast<H &&>(head));
  }
};
template <class... T> in_order(T &&...) -> in_order<T...>;
#endif
}
