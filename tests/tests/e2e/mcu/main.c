// Firmware in C that uses two versions of one model, and another model. It fails by its exit code.

#include "other/other.h"
#include "new/pulse.h"

// Each version is reached through a file of its own, by the short names.
int old_score(const int16_t *codes);

extern char stack_top[];
void reset(void);

static void leave(int passed) {
    register uint32_t operation __asm__("r0") = 0x18;
    register uint32_t reason __asm__("r1") = passed ? 0x20026 : 0x20023;
    __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason));
}

static void fault(void) { leave(0); }

__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, reset, fault, fault};

static uint32_t readings;

// Every event seems to take 7 cycles of a 4-bit counter.
static uint32_t cycles(void) { return (readings++ * 7) & 15; }

__attribute__((noinline)) static int check(void) {
    float values[pulse_INPUTS] = {VALUES};
    pulse_input codes[pulse_INPUTS];
    pulse_output score[pulse_OUTPUTS];
    other_output other[other_OUTPUTS];
    other_report report;
    if (pulse_encode(values, codes) != 0) return 0;
    pulse_predict(codes, score);
    other_predict(codes, other);
    other_self_test(4, cycles, &report);
    values[2] = __builtin_nanf("");
    return score[0] == NEW && old_score(codes) == OLD && other[0] == OTHER
        && report.events > 10 && report.mismatches == 0
        && report.fewest_cycles == 7 && report.most_cycles == 7
        && pulse_encode(values, codes) == 3;
}

void reset(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 = 0xf << 20;
#endif
    leave(check());
}
