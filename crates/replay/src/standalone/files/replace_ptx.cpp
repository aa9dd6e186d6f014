// Rewrites a preprocessed file, so that each `asm` statement of PTX calls its function in kernsmith/ptx_statements.h.
//
// A function is named by a hash of its statement's strings. So the source may be edited, but not the PTX in it.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* text;

static bool is_word(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

// Spaces and the preprocessor's own lines.
static bool is_filler(const char* at) { return isspace((unsigned char)*at) || (*at == '#' && (at == text || at[-1] == '\n')); }

static const char* token_end(const char* at) {
    const char* end = at + 1;
    if (is_filler(at)) return *at == '#' ? at + strcspn(at, "\n") : end;
    if (*at == '"' || *at == '\'') {
        while (*end && *end != *at && *end != '\n') end += *end == '\\' ? 2 : 1;
        return end + (*end == *at);
    }
    while (is_word(*at) && (is_word(*end) || (isdigit((unsigned char)*at) && *end == '\''))) ++end;
    if (*end != '"' || end[-1] != 'R') return end;
    char close[20];
    snprintf(close, sizeof close, ")%.*s\"", int(strcspn(end + 1, "(")), end + 1);
    return strstr(end, close) ? strstr(end, close) + strlen(close) : end;
}

// Reads the statement at `at`, and gives its end. With `out`, writes all of the call but its name.
static const char* read_statement(const char* at, unsigned long long& hash, FILE* out) {
    hash = 0xcbf29ce484222325;
    for (int depth = 0, operands = 0; *at;) {
        const char* end = token_end(at);
        if (depth == 0 && !is_filler(at) && !is_word(*at) && *at != '(') break;
        if (*at == '(' && ++depth == 2 && operands++ > 0 && out) fputc(',', out);
        if (out && (depth > 1 || is_filler(at) || *at == '(' || *at == ')')) fwrite(at, 1, end - at, out);
        else if (depth == 1 && !is_filler(at) && end[-1] == '"') {
            for (const char* it = at; it < end; ++it) {
                hash = (hash ^ (unsigned char)*it) * 0x100000001b3;
                if (*it == '\n' && out) fputc('\n', out);
            }
        }
        if (*at == ')' && --depth == 0) return end;
        at = end;
    }
    return at;
}

int main(int count, char** arguments) {
    FILE* file = count == 2 ? fopen(arguments[1], "r") : nullptr;
    char* contents = nullptr;
    size_t size = 0;
    if (!file || getdelim(&contents, &size, 0, file) < 0 || !(file = freopen(arguments[1], "w", file))) {
        return perror("replace-ptx FILE"), 1;
    }
    for (const char *at = text = contents, *end; *at; at = end) {
        end = token_end(at);
        const auto is = [&](const char* word) { return size_t(end - at) == strlen(word) && strncmp(at, word, end - at) == 0; };
        if (is("asm") || is("__asm") || is("__asm__")) {
            unsigned long long hash;
            read_statement(at, hash, nullptr);
            char name[32];
            snprintf(name, sizeof name, "statement_%016llx", hash);
            if (strstr(text, name)) {
                fprintf(file, " ::kernsmith::ptx::%s", name);
                end = read_statement(at, hash, file);
                continue;
            }
        }
        fwrite(at, 1, end - at, file);
    }
    return fclose(file) != 0;
}
