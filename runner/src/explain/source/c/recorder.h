/* Reports values to a trace file, whose layout is in explain/trace/file.rs. It stands before
   preprocessed source, so it includes no header and takes no name that a header might declare. */
#ifdef __cplusplus
extern "C" {
#endif
int __runner_open(const char *, int, ...) __asm__("open");
int __runner_close(int) __asm__("close");
void *__runner_mmap(void *, unsigned long, int, int, int, long) __asm__("mmap");
void __runner_exit(int) __asm__("_exit");
int *__runner_errno(void) __asm__("__errno_location");

struct __runner_slot { unsigned head, extra; unsigned long long bits; };
__attribute__((weak)) unsigned *__runner_trace = 0;

/* Records an event, and changes it if the file has another value for its spot. */
static void __runner_event(struct __runner_slot *event) {
  unsigned *words = __runner_trace, *queue;
  if (!words) {
    static const unsigned char path[] = {TRACE_PATH, 0};
    int error = *__runner_errno(), file = __runner_open((const char *)path, 2);
    void *mapped = __runner_mmap(0, TRACE_BYTES, 3, 1, file, 0);
    __runner_close(file);
    *__runner_errno() = error;
    if (mapped == (void *)-1) return;
    words = __runner_trace = (unsigned *)mapped;
  }
  if (words[3] && !--words[3]) __runner_exit(1);
  queue = words + 4 + 2 * (event->head >> 8);
  if (queue[0] > queue[1]) return;
  if (words[2]) words[2]--;
  else if (words[0] < words[1]) ((struct __runner_slot *)words)[words[0]++] = *event;
  if (queue[0] < queue[1]) *event = ((struct __runner_slot *)words)[queue[0]++];
}

#define __RUNNER_AS(type) { \
    type own; \
    __builtin_memcpy(&own, value, sizeof own); \
    event.bits = own; \
    __runner_event(&event); \
    own = (type)event.bits; \
    __builtin_memcpy(value, &own, sizeof own); \
    break; \
  }

/* Gives the value too, since a `char` cannot hold what it is on another target. */
__attribute__((noinline, unused)) static int __runner_see(unsigned head, void *value) {
  struct __runner_slot event = {0, 0, 0};
  event.head = head;
  switch (head & 255) {
  case 0: __runner_event(&event); break;
  case 32 + 1: __RUNNER_AS(signed char)
  case 32 + 2: __RUNNER_AS(short)
  case 32 + 4: __RUNNER_AS(int)
  case 32 + 8: __RUNNER_AS(long long)
  case 64 + 1: __RUNNER_AS(unsigned char)
  case 64 + 2: __RUNNER_AS(unsigned short)
  case 64 + 4: case 96 + 4: __RUNNER_AS(unsigned)
  case 64 + 8: case 96 + 8: __RUNNER_AS(unsigned long long)
  case 128 + 1: __RUNNER_AS(char)
  case 192 + __LDBL_MANT_DIG__ / 4: {
    long double own = *(long double *)value;
    volatile double rounded = (double)own;
    double high = rounded, low = high - high == 0 ? (double)(own - high) : 0;
    unsigned long long bits, rest;
    __builtin_memcpy(&bits, &high, 8);
    __builtin_memcpy(&rest, &low, 8);
    event.bits = bits;
    event.extra = (unsigned)(rest >> 32);
    __runner_event(&event);
    if (event.bits == bits && event.extra == rest >> 32) break;
    rest = (unsigned long long)event.extra << 32;
    __builtin_memcpy(&high, &event.bits, 8);
    __builtin_memcpy(&low, &rest, 8);
    *(long double *)value = low == 0 ? high : (long double)high + low;
  }
  }
  return (int)event.bits;
}
#ifdef __cplusplus
}
#endif
#define __RUNNER_MARK(n) ((void)__runner_see(n##u << 8, 0))
