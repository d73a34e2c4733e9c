# Read by llama.cpp's build under scripts/check-vulkan, which needs a correct backend soon, not a fast one.
function(leave_unoptimised)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -O0)
    endif()
  endforeach()
endfunction()

if(PROJECT_NAME STREQUAL CMAKE_PROJECT_NAME)
  set(Vulkan_GLSLC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/quick-glslc" CACHE FILEPATH "")
  cmake_language(DEFER CALL leave_unoptimised ggml-vulkan llama llama-common mtmd cpp-httplib)
endif()
