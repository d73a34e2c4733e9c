# Compiles ggml's CUDA backend and links it with the rest of Jet, which the bundle holds as jet.o.
cmake_minimum_required(VERSION 3.18)
project(jet-cuda C CXX)

set(BUNDLE "${CMAKE_CURRENT_SOURCE_DIR}/../../.." CACHE PATH "The unpacked bundle")
set(CMAKE_BUILD_TYPE Release)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# As llama.cpp and the cargo feature `cuda` set them.
set(BUILD_SHARED_LIBS OFF CACHE BOOL "")
set(GGML_CUDA ON CACHE BOOL "")
set(GGML_CUDA_GRAPHS ON CACHE BOOL "")
set(GGML_CUDA_NCCL OFF CACHE BOOL "")
set(GGML_CUDA_NO_VMM ON CACHE BOOL "")
set(GGML_NATIVE OFF CACHE BOOL "")
set(GGML_OPENMP OFF CACHE BOOL "")
# jet.o has the CPU backend, and Jet's caches have only these two types.
set(GGML_CPU OFF CACHE BOOL "")
set(GGML_CUDA_FA_QUANTS "f16-f16;q8_0-q8_0" CACHE STRING "")
set(GGML_ALL_WARNINGS OFF CACHE BOOL "")
set(GGML_CCACHE OFF CACHE BOOL "")

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
include(cublas.cmake)
add_subdirectory("${BUNDLE}/ggml" ggml EXCLUDE_FROM_ALL)
include(kernels.cmake)

add_executable(jet "${BUNDLE}/jet.o" "${CMAKE_BINARY_DIR}/left-out.cpp")
target_compile_features(jet PRIVATE cxx_std_17)
target_include_directories(jet PRIVATE . "${BUNDLE}/ggml/include")
target_link_libraries(jet PRIVATE ggml-cuda ${CMAKE_DL_LIBS})
target_link_options(jet PRIVATE -pie -pthread LINKER:--gc-sections LINKER:-z,noexecstack)
