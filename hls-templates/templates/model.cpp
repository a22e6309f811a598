{% for line in provenance %}
// {{ line }}
{% endfor %}

#include "{{ name }}.h"

namespace {{ space }} {
inline namespace v{{ hash }} {
namespace {

using Bits = unsigned long long;

// Keeps the lowest WIDTH bits of a result, which tells an HLS compiler how wide to make it.
template <int WIDTH> Bits cut(Bits value) {
#ifdef TRIGSMITH_AP_INT
    return ap_uint<WIDTH>(value).to_uint64();
#else
    return value & ~0ull >> (64 - WIDTH);
#endif
}

inline Bits bits(Bits wire, int high, int low) { return wire >> low & ~0ull >> (63 - high + low); }
inline Bits inverse(Bits wire, int high, int low) { return bits(~wire, high, low); }
inline Bits lut(Bits truth_table, Bits at) { return truth_table >> at & 1; }

inline std::int64_t as_signed(Bits value, int width) {
    const Bits sign = 1ull << (width - 1);
    return std::int64_t((value ^ sign) - sign);
}
{% if interval > 1 %}

template <int COUNT>
Bits dot(const std::int32_t (&weights)[COUNT], const std::int64_t (&x)[COUNT], std::int64_t sum) {
#ifdef __SYNTHESIS__
#pragma HLS INLINE
#endif
    for (int i = 0; i < COUNT; ++i) sum += weights[i] * x[i];
    return Bits(sum);
}
{% endif %}

{{ constants }}
}  // namespace

void core(const Input x[INPUTS], Output y[OUTPUTS]) {
#ifdef __SYNTHESIS__
#pragma HLS INLINE
#endif
    static_cast<void>(x);
    {{ statements }}
}

#ifndef __SYNTHESIS__
void predict(const std::int64_t x[INPUTS], std::int64_t y[OUTPUTS]) {
    // Each input's lowest and highest ordinary codes, and one more code that it keeps.
    static const struct { std::int64_t low, high, kept; } formats[INPUTS] = {
{% for port in inputs.each %}
        { {{- port.low }}, {{ port.high }}, {{ port.missing -}} },
{% endfor %}
    };
    Input codes[INPUTS];
    for (int i = 0; i < INPUTS; ++i) {
        const std::int64_t low = formats[i].low, high = formats[i].high;
        const std::int64_t nearest = x[i] < low ? low : x[i] > high ? high : x[i];
        codes[i] = Input(x[i] == formats[i].kept ? x[i] : nearest);
    }
    Output results[OUTPUTS];
    core(codes, results);
    for (int i = 0; i < OUTPUTS; ++i) y[i] = std::int64_t(results[i]);
}
#endif

}  // namespace v{{ hash }}
}  // namespace {{ space }}

#ifdef TRIGSMITH_TOP
void {{ name }}_top(const {{ space }}::Input x[{{ space }}::INPUTS], {{ space }}::Output y[{{ space }}::OUTPUTS]) {
#ifdef __SYNTHESIS__
#pragma HLS ARRAY_PARTITION variable=x complete
#pragma HLS ARRAY_PARTITION variable=y complete
#pragma HLS INLINE recursive
#pragma HLS PIPELINE II={{ interval }}
{% if interval > 1 %}
#pragma HLS ALLOCATION operation instances=mul limit={{ multipliers }}
{% endif %}
#endif
    {{ space }}::core(x, y);
}
#endif
