/* step.c, repaired as the runner advises. The fourth repair is -ffp-contract=off, in repaired.yaml. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void print_bits(const char *name, double value) {
    uint64_t bits;
    value = isnan(value) ? NAN : value;
    memcpy(&bits, &value, sizeof bits);
    printf("%s=0x%016" PRIx64 "\n", name, bits);
}

static int to_int(double value) {
    return isnan(value) ? 0 : value >= INT_MAX ? INT_MAX : value <= INT_MIN ? INT_MIN : (int)value;
}

int main(void) {
    volatile double zero = 0.0, far = 1e10, a = 0.1, b = 0.7, c = 0.1;
    volatile signed char byte = -56;

    print_bits("sum", a + b);
    print_bits("direction", zero / zero);
    printf("cell=%d\n", to_int(far));
    print_bits("position", a * b + c);
    printf("delta=%d\n", byte);
    return 0;
}
