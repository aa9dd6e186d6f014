// The last error of each thread, and the names and messages of errors.

cudaError_t cudaPeekAtLastError() { return last_error ? last_error : kernel_error.load(); }

cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

const char* cudaGetErrorName(cudaError_t error) {
#define NAME(name, number, message) if (error == name) return #name;
    KERNSMITH_ERRORS(NAME)
    return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
#define MESSAGE(name, number, message) if (error == name) return message;
    KERNSMITH_ERRORS(MESSAGE)
    return "unrecognized error code";
}
