{% for line in provenance %}
// {{ line }}
{% endfor %}
//
// Inputs and outputs are integer codes.
{% for port in inputs.each %}
//   x[{{ loop.index0 }}]: {{ port.text }}
{% endfor %}
{% for port in outputs.each %}
//   y[{{ loop.index0 }}]: {{ port.text }}
{% endfor %}

#ifndef TRIGSMITH_{{ name }}_{{ hash }}_H
#define TRIGSMITH_{{ name }}_{{ hash }}_H

#include <cstdint>

// AMD's integers are used where their header is found, unless TRIGSMITH_NO_AP_INT is defined.
// The results are the same either way.
#if defined(__SYNTHESIS__)
#define TRIGSMITH_AP_INT
#elif defined(__has_include) && !defined(TRIGSMITH_NO_AP_INT)
#if __has_include(<ap_int.h>)
#define TRIGSMITH_AP_INT
#endif
#endif

#ifdef TRIGSMITH_AP_INT
#include <ap_int.h>
#endif

namespace {{ space }} {
// Every symbol carries this hash, so several versions of the model can share one process.
inline namespace v{{ hash }} {

constexpr int INPUTS = {{ inputs.each | length }};
constexpr int OUTPUTS = {{ outputs.each | length }};

#ifdef TRIGSMITH_AP_INT
using Input = ap_{{ "" if inputs.signed else "u" }}int<{{ inputs.bits }}>;
using Output = ap_{{ "" if outputs.signed else "u" }}int<{{ outputs.bits }}>;
#else
using Input = std::int64_t;
using Output = std::int64_t;
#endif

// The hardware: one event every {{ "clock" if interval == 1 else interval ~ " clocks" }}. It reads only as many bits of each input as
// that input has.
void core(const Input x[INPUTS], Output y[OUTPUTS]);

// The emulator: the same, after a code outside its format has become the nearest ordinary one.
void predict(const std::int64_t x[INPUTS], std::int64_t y[OUTPUTS]);

}  // namespace v{{ hash }}
}  // namespace {{ space }}

// The top function for Vitis, outside any namespace. Only vitis.tcl asks for it.
#ifdef TRIGSMITH_TOP
void {{ name }}_top(const {{ space }}::Input x[{{ space }}::INPUTS], {{ space }}::Output y[{{ space }}::OUTPUTS]);
#endif

#endif
