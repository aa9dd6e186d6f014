// Copying, checking and searching compressed rows. A value is `words` 32-bit words, whatever its type.

// The columns of each row rise if all the falls from one entry to the next come at the starts of rows.
struct Findings { unsigned long long out_of_range, falls, falls_at_starts, longest_row; };

__device__ inline size_t index_at(const void* indices, bool is_wide, size_t at) {
    return is_wide ? ((const long long*)indices)[at] : ((const int*)indices)[at];
}

// The threads stride over the rows, and then over the entries.
extern "C" __global__ void copy_pattern(
    const void* given_offsets, bool wide_offsets, const void* given_columns, bool wide_columns, unsigned rows,
    unsigned width, size_t entries, size_t* __restrict__ offsets, unsigned* __restrict__ columns, Findings* findings) {
    const size_t threads = (size_t)gridDim.x * blockDim.x;
    const auto falls_at = [&](size_t entry) {
        return entry > 0 && index_at(given_columns, wide_columns, entry) <= index_at(given_columns, wide_columns, entry - 1);
    };
    unsigned out_of_range = 0, falls = 0, falls_at_starts = 0, longest_row = 0;
    for (size_t row = thread_index(); row <= rows; row += threads) {
        const size_t start = index_at(given_offsets, wide_offsets, row);
        const size_t end = row < rows ? index_at(given_offsets, wide_offsets, row + 1) : entries;
        offsets[row] = start;
        if (start > end || end > entries || (row == 0 && start > 0) || (row == rows && start < end)) {
            out_of_range = 1;
        } else if (start < end) {
            falls_at_starts += falls_at(start);
            longest_row = max(longest_row, (unsigned)(end - start));
        }
    }
#pragma unroll 4
    for (size_t entry = thread_index(); entry < entries; entry += threads) {
        const size_t column = index_at(given_columns, wide_columns, entry);
        falls += falls_at(entry);
        out_of_range |= column >= width;
        columns[entry] = column;
    }
    for (int distance = 16; distance > 0; distance /= 2) {
        falls += __shfl_xor_sync(0xffffffffu, falls, distance);
        falls_at_starts += __shfl_xor_sync(0xffffffffu, falls_at_starts, distance);
        longest_row = max(longest_row, __shfl_xor_sync(0xffffffffu, longest_row, distance));
    }
    if (out_of_range) atomicOr(&findings->out_of_range, 1ull);
    if (threadIdx.x % 32 > 0) return;
    atomicAdd(&findings->falls, (unsigned long long)falls);
    atomicAdd(&findings->falls_at_starts, (unsigned long long)falls_at_starts);
    atomicMax(&findings->longest_row, (unsigned long long)longest_row);
}

extern "C" __global__ void compare_words(const void* first, const void* second, size_t count, unsigned* differ) {
    const size_t at = thread_index();
    if (at < count && ((const unsigned*)first)[at] != ((const unsigned*)second)[at] && !*differ) atomicOr(differ, 1u);
}

__device__ inline void copy_value(void* to, size_t slot, const void* from, size_t entry, unsigned words) {
    for (unsigned i = 0; i < words; ++i) ((unsigned*)to)[slot * words + i] = ((const unsigned*)from)[entry * words + i];
}

// Entries count from 1 in `sources`.
extern "C" __global__ void pick_values(const unsigned* sources, size_t count, const void* given, unsigned words, void* values) {
    const size_t slot = thread_index();
    if (slot < count) copy_value(values, slot, given, sources[slot] - 1, words);
}

// The entry at a position, or else the end of its row.
__device__ inline size_t find_entry(const size_t* offsets, const unsigned* columns, unsigned row, unsigned column) {
    const size_t end = offsets[row + 1];
    const size_t entry = partition_point(offsets[row], end, [&](size_t at) { return columns[at] < column; });
    return entry < end && columns[entry] == column ? entry : end;
}

// Copies the values of a part of the matrix to their entries. `outside` gets the first position that has none.
extern "C" __global__ void spread_values(
    const size_t* part_offsets, const unsigned* part_columns, const void* given, size_t count, unsigned rows,
    const size_t* offsets, const unsigned* columns, unsigned words, void* values, unsigned long long* outside) {
    const size_t index = thread_index();
    if (index >= count) return;
    const unsigned row = row_of(part_offsets, rows, index), column = part_columns[index];
    const size_t entry = find_entry(offsets, columns, row, column);
    if (entry < offsets[row + 1]) copy_value(values, entry, given, index, words);
    else atomicMin(outside, (unsigned long long)row << 32 | column);
}

extern "C" __global__ void copy_diagonal(
    const size_t* offsets, const unsigned* columns, const void* values, unsigned length, unsigned words, void* diagonal) {
    const size_t row = thread_index();
    if (row >= length) return;
    const size_t entry = find_entry(offsets, columns, row, row);
    if (entry < offsets[row + 1]) copy_value(diagonal, row, values, entry, words);
}

// For some runs of `len` block rows: the blocks of each, and the block columns of the first and the last.
extern "C" __global__ void measure_extents(
    const size_t* offsets, const unsigned* columns, unsigned rows, unsigned side, unsigned longest, const unsigned* runs,
    unsigned len, size_t count, unsigned* extents) {
    const size_t place = thread_index();
    if (place >= count) return;
    const size_t row = ((size_t)runs[place / len] * len + place % len) * side;
    const bool is_dense = row + side <= rows && offsets[row] < offsets[row + 1] &&
                          (side == 1 || has_whole_blocks(offsets + row, columns, side, longest));
    extents[3 * place] = is_dense ? (offsets[row + 1] - offsets[row]) / side : 0;
    extents[3 * place + 1] = is_dense ? columns[offsets[row]] / side : 0;
    extents[3 * place + 2] = is_dense ? columns[offsets[row + 1] - 1] / side : 0;
}

// Looks each value up in a dictionary that is sorted by its bits. `missing` gets a count that is 0 if it has them all,
// and then some of the entries whose values it lacks, counting from 1.
extern "C" __global__ void code_values(
    const void* values, size_t count, unsigned words, const void* dictionary, unsigned used, unsigned char* codes,
    unsigned* missing, unsigned room) {
    const size_t entry = thread_index();
    if (entry >= count) return;
    const auto order = [&](size_t code) {
        for (unsigned i = words; i-- > 0;) {
            const unsigned known = ((const unsigned*)dictionary)[code * words + i];
            const unsigned own = ((const unsigned*)values)[entry * words + i];
            if (known != own) return known < own ? -1 : 1;
        }
        return 0;
    };
    codes[entry] = partition_point(0, used - 1, [&](size_t code) { return order(code) < 0; });
    if (order(codes[entry]) == 0 || *missing >= room) return;
    const unsigned slot = atomicAdd(missing, 1u);
    if (slot < room) missing[1 + slot] = entry + 1;
}
