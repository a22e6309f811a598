// Built with -include for the model and its test bench, whose main is renamed. With no arguments
// it runs that test bench. Given a file of input codes, it writes the output codes.
#undef main
#include <cstdio>

int main(int count, char** arguments) {
    if (count < 2) return trigsmith__test_bench();
    std::FILE* events = std::fopen(arguments[1], "rb");
    if (!events) return 1;
    static std::int64_t trigsmith__x[TRIGSMITH__MODEL::INPUTS], trigsmith__y[TRIGSMITH__MODEL::OUTPUTS];
    while (std::fread(trigsmith__x, sizeof trigsmith__x, 1, events) == 1) {
        TRIGSMITH__MODEL::predict(trigsmith__x, trigsmith__y);
        std::fwrite(trigsmith__y, sizeof trigsmith__y, 1, stdout);
    }
    return 0;
}
