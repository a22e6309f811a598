{% for line in provenance %}
// {{ line }}
{% endfor %}
//
// Runs stored events through the core, and exits with 1 if any bit differs from the stored answer.
//   c++ {{ name }}.cpp {{ name }}_tb.cpp -o test_bench && ./test_bench

#include <cstdio>

#include "{{ name }}.h"

int main() {
    static const struct {
        long long inputs[{{ space }}::INPUTS], expected[{{ space }}::OUTPUTS];
    } vectors[] = {
{% for inputs, outputs in vectors %}
        {{ "{{" }}{{ inputs | join(", ") }}}, { {{- outputs | join(", ") }}{{ "}}" }},
{% endfor %}
    };

    int events = 0, mismatches = 0;
    for (const auto& vector : vectors) {
        {{ space }}::Input x[{{ space }}::INPUTS];
        {{ space }}::Output y[{{ space }}::OUTPUTS];
        for (int i = 0; i < {{ space }}::INPUTS; ++i) x[i] = vector.inputs[i];
#ifdef TRIGSMITH_TOP
        {{ name }}_top(x, y);
#else
        {{ space }}::core(x, y);
#endif
        for (int i = 0; i < {{ space }}::OUTPUTS; ++i) {
            const long long found = std::int64_t(y[i]), expected = vector.expected[i];
            if (found != expected) {
                std::printf("stored event %d: y[%d] is %lld, not %lld\n", events, i, found, expected);
                ++mismatches;
            }
        }
        ++events;
    }
    std::printf("%s: %d events, %d mismatches\n", mismatches ? "FAIL" : "PASS", events, mismatches);
    return mismatches ? 1 : 0;
}
