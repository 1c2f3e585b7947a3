# Files named *_LEVEL.c are compiled with that level's flags, on its processors alone. The rest of
# the code sees EVF_HAVE_LEVEL, and reaches them through src/core/kernel_table.h.
function(evflux_vector_level level processors)
  set(files ${library_sources})
  list(FILTER files INCLUDE REGEX "_${level}\\.c$")
  if(files AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(${processors})$")
    string(TOUPPER EVF_HAVE_${level} definition)
    add_compile_definitions(${definition})
    set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "${ARGN}")
  elseif(files)
    list(REMOVE_ITEM library_sources ${files})
    set(library_sources ${library_sources} PARENT_SCOPE)
  endif()
endfunction()

set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi
  -mavx512vbmi2 -mavx512bitalg -mgfni)
# zig names every feature that its baseline lacks, the width of 512 bits among them.
if(ZIG_TARGET)
  list(APPEND avx512_flags -mevex512)
endif()

evflux_vector_level(avx2 "x86_64|AMD64" ${avx2_flags})
evflux_vector_level(avx512 "x86_64|AMD64" ${avx512_flags})
evflux_vector_level(neon "aarch64|arm64|ARM64")
