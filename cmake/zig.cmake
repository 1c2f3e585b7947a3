# Toolchain file for zig's C compiler, which needs no sysroot for any of these targets:
#
#   cmake --toolchain cmake/zig.cmake -DZIG_TARGET=x86_64-windows-gnu -DEVFLUX_LIBRARIES=bundled
#
# ZIG_TARGET is x86_64-windows-gnu, aarch64-macos.11.0, or x86_64- or aarch64-linux-gnu.2.17. ZIG
# names the program, in CMake or in the environment, unless it is on the PATH or pip brought it.
if(NOT ZIG AND DEFINED ENV{ZIG})
  file(TO_CMAKE_PATH "$ENV{ZIG}" ZIG)
  set(ZIG ${ZIG} CACHE FILEPATH "The zig program" FORCE)
endif()
find_program(ZIG zig PATH_SUFFIXES ziglang REQUIRED)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG ZIG_TARGET)

if(NOT ZIG_TARGET MATCHES "^(x86_64|aarch64)-(linux|windows|macos)")
  message(FATAL_ERROR "ZIG_TARGET is '${ZIG_TARGET}'; ${CMAKE_CURRENT_LIST_FILE} lists the choices")
endif()
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_MATCH_1})
if(CMAKE_MATCH_2 STREQUAL linux)
  set(CMAKE_SYSTEM_NAME Linux)
elseif(CMAKE_MATCH_2 STREQUAL windows)
  set(CMAKE_SYSTEM_NAME Windows)
else()
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_SYSTEM_VERSION 20)
  # CMake insists on this tool, which only changes a run path; zig's builds set none.
  set(CMAKE_INSTALL_NAME_TOOL true)
  set(CMAKE_SKIP_RPATH ON)
endif()

# CMake wants one program for each tool, and zig has them as commands.
function(zig_tool variable command)
  set(script ${CMAKE_BINARY_DIR}/zig/${command})
  list(JOIN ARGN " " options)
  if(CMAKE_HOST_WIN32)
    string(APPEND script .cmd)
    set(text "@\"${ZIG}\" ${command} ${options} %*\n")
  else()
    set(text "#!/bin/sh\nexec \"${ZIG}\" ${command} ${options} \"$@\"\n")
  endif()
  if(NOT EXISTS ${script})
    file(WRITE ${script} "${text}")
    file(CHMOD ${script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
  set(${variable} ${script} CACHE FILEPATH "")
endfunction()

# Unlike clang, zig keeps debug information and frame pointers unless it is told otherwise. With
# symbols, its linker for Windows also keeps all unused code.
zig_tool(CMAKE_C_COMPILER cc -target ${ZIG_TARGET} -g0 -s -fomit-frame-pointer)
zig_tool(CMAKE_ASM_COMPILER cc)
zig_tool(CMAKE_AR ar)
zig_tool(CMAKE_RANLIB ranlib)
zig_tool(CMAKE_RC_COMPILER rc)
# Without an optimisation level, zig would build its libraries a second time for CMake's checks.
set(CMAKE_C_FLAGS_INIT -O2)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
