{% for line in provenance %}
// {{ line }}
{% endfor %}
//
// The bit-exact emulator, with the entry points that CMS's hls4mlEmulator::ModelLoader asks for:
//
//   c++ -std=c++17 -O2 -shared -fPIC -fvisibility=hidden {{ name }}_emulator.cpp -o {{ name }}.so
//
// prepare_input takes a pointer to INPUTS numbers, and read_result a pointer to OUTPUTS of them.
// Floats and doubles are values, and std::int64_t are codes. Define TRIGSMITH_INPUT_TYPE or
// TRIGSMITH_OUTPUT_TYPE to pass values of one more type, such as an ap_fixed.

#include <algorithm>
#include <any>
#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#if __has_include(<emulator.h>)
#include <emulator.h>
#else
// The interface that the loader calls. The order of its functions is part of the binary contract.
namespace hls4mlEmulator {
struct Model {
    virtual void prepare_input(std::any) = 0;
    virtual void predict() = 0;
    virtual void read_result(std::any) = 0;
    virtual ~Model() = default;
};
}  // namespace hls4mlEmulator
#endif

// In here, the name cannot clash with a function of the C library.
namespace trigsmith_ {

#define TRIGSMITH_NO_AP_INT
#include "{{ name }}.cpp"

namespace {{ space }} {
inline namespace v{{ hash }} {
namespace emulator {

inline bool is_tie(double x) { return std::fabs(x - std::trunc(x)) == 0.5; }
inline double half_even(double x) { return is_tie(x) ? 2 * std::round(x / 2) : std::round(x); }
inline double half_up(double x) { return is_tie(x) ? std::ceil(x) : std::round(x); }
inline double half_away_from_zero(double x) { return std::round(x); }
inline double half_toward_zero(double x) { return is_tie(x) ? std::trunc(x) : std::round(x); }
inline double floor(double x) { return std::floor(x); }
inline double ceil(double x) { return std::ceil(x); }
inline double toward_zero(double x) { return std::trunc(x); }
inline double away_from_zero(double x) { return std::copysign(std::ceil(std::fabs(x)), x); }

struct Format {
    double offset, step;
    std::int64_t low, high;
    double (*round)(double);
    std::optional<std::int64_t> missing;
    // Whether a float tells all codes apart. A double is then rounded to one first, as everywhere.
    bool is_float;
    bool divides_floats;
};
{% for list, count, ports in [("inputs", "INPUTS", inputs), ("outputs", "OUTPUTS", outputs)] %}

const Format {{ list }}[{{ count }}] = {
{% for port in ports %}
    { {{- port.offset }}, {{ port.step }}, {{ port.low }}, {{ port.high }}, {{ port.rounding }}, {{ port.missing }}, {{ port.is_float }}, {{ port.divides_floats -}} },
{% endfor %}
};
{% endfor %}

std::int64_t encode(int input, double value) {
    const Format& format = inputs[input];
    if (std::isnan(value){% for marker in markers %} || value == {{ marker }}{% endfor %}) {
        if (format.missing) return *format.missing;
        throw std::domain_error("{{ name }}: input " + std::to_string(input) +
                                " is missing, and its format has no code for that");
    }
    const double exact =
        format.divides_floats ? float(float(value) / float(format.step)) - float(format.offset / format.step)
                              : ((format.is_float ? float(value) : value) - format.offset) / format.step;
    const double code = format.round(std::clamp(exact, double(format.low), double(format.high)));
    const bool is_reserved = format.missing == std::int64_t(code);
    return std::int64_t(!is_reserved ? code : exact < code ? code - 1 : code + 1);
}

template <typename Number> const Number* readable(const std::any& pointer) {
    if (auto found = std::any_cast<Number*>(&pointer)) return *found;
    if (auto found = std::any_cast<const Number*>(&pointer)) return *found;
    return nullptr;
}

// It holds one event, so each thread needs its own.
class Emulator final : public hls4mlEmulator::Model {
public:
    void prepare_input(std::any input) override {
        if (auto codes = readable<std::int64_t>(input)) {
            std::copy_n(codes, INPUTS, x);
            return;
        }
#ifdef TRIGSMITH_INPUT_TYPE
        if (take<TRIGSMITH_INPUT_TYPE>(input)) return;
#endif
        if (take<float>(input) || take<double>(input)) return;
        throw std::invalid_argument("{{ name }}: prepare_input takes a pointer to float, double or std::int64_t");
    }

    void predict() override { v{{ hash }}::predict(x, y); }

    void read_result(std::any result) override {
        if (auto codes = std::any_cast<std::int64_t*>(&result)) {
            std::copy_n(y, OUTPUTS, *codes);
            return;
        }
#ifdef TRIGSMITH_OUTPUT_TYPE
        if (give<TRIGSMITH_OUTPUT_TYPE>(result)) return;
#endif
        if (give<float>(result) || give<double>(result)) return;
        throw std::invalid_argument("{{ name }}: read_result takes a pointer to float, double or std::int64_t");
    }

    // The codes that prepare_input left.
    const std::int64_t* codes() const { return x; }

private:
    std::int64_t x[INPUTS] = {}, y[OUTPUTS] = {};

    template <typename Number> bool take(const std::any& input) {
        const Number* values = readable<Number>(input);
        for (int i = 0; values && i < INPUTS; ++i) x[i] = encode(i, double(values[i]));
        return values != nullptr;
    }

    template <typename Number> bool give(const std::any& result) const {
        Number* const* values = std::any_cast<Number*>(&result);
        for (int i = 0; values && i < OUTPUTS; ++i) {
            (*values)[i] = Number(outputs[i].offset + outputs[i].step * double(y[i]));
        }
        return values != nullptr;
    }
};

}  // namespace emulator
}  // namespace v{{ hash }}
}  // namespace {{ space }}
}  // namespace trigsmith_

#pragma GCC visibility push(default)
extern "C" {

hls4mlEmulator::Model* create_model() { return new trigsmith_::{{ space }}::emulator::Emulator; }

void destroy_model(hls4mlEmulator::Model* model) { delete model; }

const std::int64_t* trigsmith_input_codes(const hls4mlEmulator::Model* model) {
    return static_cast<const trigsmith_::{{ space }}::emulator::Emulator*>(model)->codes();
}
}
#pragma GCC visibility pop
