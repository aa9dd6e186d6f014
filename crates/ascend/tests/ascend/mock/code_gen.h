// The mock's code buffer. A kernel's "code" is the text that it passes to Emit.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace AscendCReplay {
inline uint8_t *code_start, *code_end;
inline void CodeInit(uint8_t* position, bool is_batch) {
    code_start = code_end = position;
    std::printf("init batch=%d\n", is_batch);
}
inline void Emit(const char* text) {
    std::memcpy(code_end, text, std::strlen(text));
    code_end += std::strlen(text);
}
inline void CodeEnd() { Emit(";"); }
inline int CodeLen() { return static_cast<int>(code_end - code_start); }
}
