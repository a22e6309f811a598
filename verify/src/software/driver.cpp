// The driver of the emulator in model.so. `mod.rs` says what it answers.

#include <dlfcn.h>

#include <any>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <stdexcept>

namespace design {
#define TRIGSMITH_NO_AP_INT
#include "design.h"
}  // namespace design

namespace {

using design::TRIGSMITH__MODEL::INPUTS;
using design::TRIGSMITH__MODEL::OUTPUTS;

struct Model {
    virtual void prepare_input(std::any) = 0;
    virtual void predict() = 0;
    virtual void read_result(std::any) = 0;
    virtual ~Model() = default;
};

void say(const std::int64_t* numbers, int count) { std::fwrite(numbers, 8, count, stdout); }

void encode(Model& model, void* library, std::int64_t* event) {
    static double values[INPUTS];
    for (int i = 0; i < INPUTS; ++i) {
        std::memcpy(&values[i], &event[i], 8);
        event[i] = INT64_MIN;
    }
    try {
        model.prepare_input(values);
        const auto codes = dlsym(library, "trigsmith_input_codes");
        say(reinterpret_cast<const std::int64_t* (*)(Model*)>(codes)(&model), INPUTS);
    } catch (const std::domain_error&) {
        say(event, INPUTS);
    }
}

void predict(Model& model, std::int64_t* event) {
    static std::int64_t results[OUTPUTS];
    model.prepare_input(event);
    model.predict();
    model.read_result(results);
    say(results, OUTPUTS);
}

int answer(const char* question) {
    void* library = dlopen("./model.so", RTLD_LAZY | RTLD_LOCAL);
    if (!library) return std::fputs(dlerror(), stderr), 1;
    Model* model = reinterpret_cast<Model* (*)()>(dlsym(library, "create_model"))();
    const std::int64_t shape[] = {INPUTS, OUTPUTS, sizeof(double)};
    if (std::strcmp(question, "shape") == 0) say(shape, 3);
    static std::int64_t event[INPUTS];
    std::FILE* events = std::fopen("numbers", "rb");
    while (std::fread(event, sizeof event, 1, events) == 1) {
        std::strcmp(question, "encode") == 0 ? encode(*model, library, event) : predict(*model, event);
    }
    reinterpret_cast<void (*)(Model*)>(dlsym(library, "destroy_model"))(model);
    return 0;
}

}  // namespace

int main(int, char** arguments) { return answer(arguments[1]); }
