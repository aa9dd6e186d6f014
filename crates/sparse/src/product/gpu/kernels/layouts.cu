// Encodes compressed rows in diagonals or slices, and splits off the other entries. Sources count from 1.

// What a diagonal holds: any value, only its constant, or nothing, because it has no finite value.
enum Kind { STORED, CONSTANT, EMPTY };

// A thread takes a row. `diagonals` has the offset and the kind of each, and a value is `words` 32-bit words.
extern "C" __global__ void mark_diagonals(
    const size_t* offsets, const unsigned* columns, const void* values, unsigned words, unsigned rows,
    const int* diagonals, const void* constants, unsigned count, unsigned stored, unsigned char* masks,
    unsigned* sources, unsigned char* held) {
    const size_t row = thread_index();
    if (row >= rows) return;
    size_t entry = offsets[row], slot = row / 32 * stored * 32 + row % 32;
    const size_t end = offsets[row + 1];
    unsigned mask = 0;
    for (unsigned index = 0; index < count; ++index) {
        const int offset = diagonals[2 * index], kind = diagonals[2 * index + 1];
        const auto is_before = [&](size_t at) { return (int)(columns[at] - row) < offset; };
        if (entry < end && is_before(entry)) entry = partition_point(entry, end, is_before);
        if (entry < end && (int)(columns[entry] - row) == offset) {
            bool fits = kind != EMPTY;
            for (unsigned i = 0; i < words && kind == CONSTANT; ++i) {
                fits &= ((const unsigned*)values)[entry * words + i] == ((const unsigned*)constants)[index * words + i];
            }
            mask |= fits << index % 8;
            held[entry++] = fits;
            if (kind == STORED) sources[slot] = entry;
        }
        if (kind == STORED) slot += 32;
        if (index % 8 == 7 || index == count - 1) masks[(row / 32 * ((count + 7) / 8) + index / 8) * 32 + row % 32] = mask, mask = 0;
    }
}

struct alignas(16) Slice { unsigned long long first_step; unsigned steps, base; };

// A thread takes a lane of a slice. `places` is null unless the rows of each `group` of slices are sorted.
extern "C" __global__ void fill_slices(
    const size_t* offsets, const unsigned* columns, const Slice* slices, const unsigned short* places,
    const unsigned short* lengths, size_t lanes, unsigned side, unsigned group, bool is_narrow, void* block_offsets,
    unsigned* sources) {
    const size_t index = thread_index();
    if (index >= lanes) return;
    const Slice slice = slices[index / 32];
    const size_t row = (places ? index / 32 / group * group * 32 + places[index] : index) * side;
    const unsigned length = lengths[index];
    // The rows of a block row are equally long.
    const size_t start = length ? offsets[row] : 0, stride = length ? offsets[row + 1] - start : 0;
    for (unsigned step = 0; step < slice.steps; ++step) {
        const size_t place = slice.first_step + step, entry = start + step * side;
        const unsigned offset = step < length ? columns[entry] / side - slice.base : 0xffffffffu;
        if (is_narrow) ((unsigned short*)block_offsets)[place * 32 + index % 32] = offset;
        else ((unsigned*)block_offsets)[place * 32 + index % 32] = offset;
        for (unsigned i = 0; i < side * side; ++i) {
            sources[(place * side * side + i) * 32 + index % 32] = step < length ? entry + i % side * stride + i / side + 1 : 0;
        }
    }
}

extern "C" __global__ void mark_sources(const unsigned* sources, size_t count, unsigned char* held) {
    const size_t slot = thread_index();
    if (slot < count && sources[slot]) held[sources[slot] - 1] = 1;
}

// A bit for each of this thread's 32 bytes that is zero.
__device__ inline unsigned own_zeros(const unsigned char* bytes, size_t count) {
    const size_t first = 32 * thread_index();
    unsigned zeros = 0;
    for (unsigned i = 0; i < 32 && first + i < count; ++i) zeros |= (unsigned)(bytes[first + i] == 0) << i;
    return zeros;
}

extern "C" __global__ void count_zeros(const unsigned char* bytes, size_t count, unsigned* of_block) {
    const Count zeros = count_in_block(__popc(own_zeros(bytes, count)));
    if (threadIdx.x == 0) of_block[blockIdx.x] = zeros.total;
}

extern "C" __global__ void list_zeros(const unsigned char* bytes, size_t count, const unsigned* starts, unsigned* places) {
    unsigned zeros = own_zeros(bytes, count);
    places += starts[blockIdx.x] + count_in_block(__popc(zeros)).before;
    for (; zeros; zeros &= zeros - 1) *places++ = 32 * thread_index() + __ffs(zeros);
}

// The row of each source, and whether the one before is in that row too.
extern "C" __global__ void find_rows(
    const size_t* offsets, unsigned rows, const unsigned* sources, size_t count, unsigned* found, unsigned char* continues) {
    const size_t index = thread_index();
    if (index >= count) return;
    found[index] = row_of(offsets, rows, sources[index] - 1);
    continues[index] = index > 0 && sources[index - 1] > offsets[found[index]];
}

// `starts` has the first entry of each row, counting from 1.
extern "C" __global__ void write_offsets(const unsigned* starts, size_t rows, size_t entries, size_t* offsets, unsigned* longest) {
    const size_t row = thread_index();
    if (row > rows) return;
    const auto offset = [&](size_t at) { return at < rows ? starts[at] - 1 : entries; };
    offsets[row] = offset(row);
    const unsigned length = offset(row + 1) - offset(row);
    if (length > *longest) atomicMax(longest, length);
}
