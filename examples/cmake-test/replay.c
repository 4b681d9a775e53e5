/* A replay whose checksum differs between x86_64 and aarch64. The repair is -ffp-contract=off. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct body { double position, speed; };

static void step(struct body *body, double time) {
    body->speed -= body->position / 8;
    body->position += body->speed * time;
}

int main(void) {
    struct body body = {1.0, 0.0};
    uint64_t checksum = 0, bits;
    for (int tick = 0; tick < 1000; tick++) {
        step(&body, 0.1);
        memcpy(&bits, &body.position, sizeof bits);
        checksum = checksum * 31 + bits;
    }
    printf("checksum=%016" PRIx64 "\n", checksum);
    return 0;
}
