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
        long long inputs[{{ name }}::INPUTS], expected[{{ name }}::OUTPUTS];
    } vectors[] = {
{% for inputs, outputs in vectors %}
        {{ "{{" }}{{ inputs | join(", ") }}}, { {{- outputs | join(", ") }}{{ "}}" }},
{% endfor %}
    };

    int events = 0, mismatches = 0;
    for (const auto& vector : vectors) {
        {{ name }}::Input x[{{ name }}::INPUTS];
        {{ name }}::Output y[{{ name }}::OUTPUTS];
        for (int i = 0; i < {{ name }}::INPUTS; ++i) x[i] = vector.inputs[i];
#ifdef TRIGSMITH_TOP
        {{ name }}_top(x, y);
#else
        {{ name }}::core(x, y);
#endif
        for (int i = 0; i < {{ name }}::OUTPUTS; ++i) {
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
