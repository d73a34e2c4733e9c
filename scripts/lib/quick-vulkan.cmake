# Read by llama.cpp's build under scripts/check-vulkan, which needs a correct backend soon, not a fast one.
if(PROJECT_NAME STREQUAL CMAKE_PROJECT_NAME)
  set(Vulkan_GLSLC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/quick-glslc" CACHE FILEPATH "")
  cmake_language(DEFER CALL target_compile_options ggml-vulkan PRIVATE -O0)
endif()
