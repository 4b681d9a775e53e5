/* Four lines of this program differ between x86_64 and aarch64. repaired.c mends each. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_bits(const char *name, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    printf("%s=0x%016" PRIx64 "\n", name, bits);
}

int main(void) {
    /* volatile stands in for input that the compiler cannot see. */
    volatile double zero = 0.0, far = 1e10, a = 0.1, b = 0.7, c = 0.1;
    volatile char byte = -56;

    print_bits("sum", a + b);
    print_bits("direction", zero / zero);
    printf("cell=%d\n", (int)far);
    print_bits("position", a * b + c);
    printf("delta=%d\n", byte);
    return 0;
}
