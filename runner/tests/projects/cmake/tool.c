#undef NDEBUG
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    volatile double a = 0.1, b = 0.7, c = 0.1;
    volatile char byte = (char)200;
    if (count < 2) return 1;
    if (!strcmp(words[1], "assert")) assert(byte < 0);
    if (!strcmp(words[1], "crash") && byte > 0) raise(SIGSEGV);
    if (!strcmp(words[1], "sum")) printf("%.17g\n", a * b + c);
    printf("%s %p\n", __FILE__, (void *)&a);
    return 0;
}
