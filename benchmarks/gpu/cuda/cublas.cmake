# Machines set up for PyTorch often have a toolkit without cuBLAS, and cuBLAS in a Python package.
# PYTHON_PACKAGES lists the folders that may hold one.
if(NOT TARGET CUDA::cublas)
  list(TRANSFORM PYTHON_PACKAGES APPEND /nvidia OUTPUT_VARIABLE folders)
  find_library(PACKAGED_CUBLAS libcublas.so.${CUDAToolkit_VERSION_MAJOR} PATHS ${folders}
               PATH_SUFFIXES cu${CUDAToolkit_VERSION_MAJOR}/lib cublas/lib NO_DEFAULT_PATH)
  if(NOT PACKAGED_CUBLAS)
    message(FATAL_ERROR "cuBLAS is neither in the CUDA toolkit nor in a Python package")
  endif()
  # The package's other headers must not hide the toolkit's.
  get_filename_component(libraries "${PACKAGED_CUBLAS}" DIRECTORY)
  file(GLOB headers "${libraries}/../include/cublas*.h")
  file(COPY ${headers} DESTINATION "${CMAKE_BINARY_DIR}/cublas")
  add_library(CUDA::cublas SHARED IMPORTED)
  set_target_properties(CUDA::cublas PROPERTIES IMPORTED_LOCATION "${PACKAGED_CUBLAS}"
                        INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_BINARY_DIR}/cublas")
endif()
