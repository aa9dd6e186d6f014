// The mock's splicers, and a program that calls the replay function: main BLOCKS GENTYPE CORE_TYPE ENTRY OUTPUT.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "register/op_check.h"

static int splice(std::string object, char* out, int pieces, char* code[], int code_len[], int total_len) {
    for (int i = 0; i < pieces; ++i) object += "|" + std::string(code[i], code_len[i]);
    object += "|" + std::string(code[0], total_len);
    return static_cast<int>(object.copy(out, object.size()));
}

extern "C" int elf_append(char* elf, uint32_t elf_size, char* out, int kernel_count, int blocks[], char* code[],
                          int code_len[], int total_len, const char* names[]) {
    std::printf("elf_append kernels=%d name=%s\n", kernel_count, names[0]);
    return splice({elf, elf_size}, out, blocks[0], code, code_len, total_len);
}

extern "C" int elf_batch_append(char* elf, uint32_t elf_size, char* out, int kernel_count, char* code[],
                                int code_len[], int total_len, const char* names[]) {
    std::printf("elf_batch_append kernels=%d name=%s\n", kernel_count, names[0]);
    return splice({elf, elf_size}, out, 1, code, code_len, total_len);
}

int REPLAY_FUNCTION(optiling::ReplayFuncParam&, int);

int main(int, char** argv) {
    std::string tiling;
    std::ifstream file("tiling.bin", std::ios::binary);
    for (char byte; file.get(byte);) tiling += byte;
    char* object = nullptr;
    const bool is_null = std::strcmp(argv[5], "null") == 0;
    optiling::ReplayFuncParam param = {std::atoi(argv[1]), tiling.data(), "the_kernel", argv[4], std::atoi(argv[2]),
                                       is_null ? nullptr : argv[5], is_null ? nullptr : &object, 2, 7};
    if (optiling::registered.function != REPLAY_FUNCTION) return 1;
    std::printf("registered %s %s\n", optiling::registered.op_type, optiling::registered.chip);
    const int size = REPLAY_FUNCTION(param, std::atoi(argv[3]));
    if (object != nullptr) std::printf("object %.*s\n", size, object);
    std::printf("returned %d\n", size);
    std::free(object);
}
