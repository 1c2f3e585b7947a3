# Compiles the parts of the libraries that evflux uses, from the folders in SOURCES, and installs
# their archives, headers and licences. ../bundled.cmake runs it.
#
# Upstream's build files are not used: they would probe for minutes, for features that are left out.
cmake_minimum_required(VERSION 3.18)
project(evflux_bundled LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-w -g0 -ffunction-sections -fdata-sections -fomit-frame-pointer)
add_compile_definitions(NDEBUG _GNU_SOURCE _FILE_OFFSET_BITS=64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(x86 ON)
  enable_language(ASM)
endif()

# Patterns and folders are relative to the library's sources. FOR is speed or size.
function(bundle name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOR "FILES;EXCEPT;HEADERS;INCLUDE;DEFINE;LICENCES")
  foreach(kind FILES HEADERS INCLUDE LICENCES)
    list(TRANSFORM arg_${kind} PREPEND ${SOURCES}/${name}/)
  endforeach()
  file(GLOB files ${arg_FILES})
  file(GLOB headers ${arg_HEADERS})
  foreach(pattern IN LISTS arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX "${pattern}[^/]*$")
  endforeach()
  add_library(${name} STATIC ${files})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .a)
  target_compile_options(${name} PRIVATE $<IF:$<STREQUAL:${arg_FOR},speed>,-O3,-Os>)
  target_compile_definitions(${name} PRIVATE ${arg_DEFINE})
  target_include_directories(${name} PUBLIC ${arg_INCLUDE} ${PROJECT_BINARY_DIR}/${name})
  install(TARGETS ${name} DESTINATION lib)
  install(FILES ${headers} DESTINATION include)
  install(FILES ${arg_LICENCES} DESTINATION licences/${name})
endfunction()

# Installs the comments that open a file, as far as the text `end`, as a licence of `name`.
function(licence_from_header name header end)
  file(READ ${header} text LIMIT 5000)
  string(FIND "${text}" "${end}" length)
  string(SUBSTRING "${text}" 0 ${length} text)
  get_filename_component(stem ${header} NAME_WE)
  file(WRITE ${PROJECT_BINARY_DIR}/${name}/${stem}.txt "${text}\n")
  install(FILES ${PROJECT_BINARY_DIR}/${name}/${stem}.txt DESTINATION licences/${name})
endfunction()

# evflux reads and filters the chunks itself, so HDF5 handles only metadata.
bundle(hdf5 FOR size FILES src/*.c INCLUDE src src/H5FDsubfiling
       EXCEPT "H5([A-Z]|FS|HF|SM|VL)test" H5build_settings H5TS H5mpi
              "H5FD(direct|hdfs|mirror|mpi|ros3|s3comms)"
       HEADERS src/*.h src/H5FDsubfiling/*.h LICENCES COPYING COPYING_LBNL_HDF5)
# Headers take most of the time, so the files of each of its modules are compiled as one. Those
# named here, and the messages that H5Oshared.h fills in, have private names that would clash.
set_target_properties(hdf5 PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
get_target_property(files hdf5 SOURCES)
list(FILTER files EXCLUDE REGEX "/H5(A|EAsblock|FSdbg|FSsection|Omessage|Tprecis|Znbit|.*test)\\.c$")
foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^#include \"H5([A-Z0-9]*module|Oshared)\\.h")
  if(NOT includes MATCHES H5Oshared AND includes MATCHES "H5[A-Z0-9]*module")
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_0})
  endif()
endforeach()
configure_file(${SOURCES}/hdf5/src/H5build_settings.off.c.in hdf5/H5build_settings.c COPYONLY)
configure_file(H5pubconf.h hdf5/H5pubconf.h COPYONLY)
target_sources(hdf5 PRIVATE ${PROJECT_BINARY_DIR}/hdf5/H5build_settings.c)
install(FILES H5pubconf.h DESTINATION include)

bundle(sqlite FOR size FILES sqlite3.c HEADERS sqlite3.h
       DEFINE SQLITE_OMIT_LOAD_EXTENSION SQLITE_OMIT_DEPRECATED SQLITE_OMIT_JSON
              SQLITE_DEFAULT_MEMSTATUS=0 HAVE_PREAD HAVE_PWRITE HAVE_USLEEP)
licence_from_header(sqlite ${SOURCES}/sqlite/sqlite3.h "\n*********")

bundle(zstd FOR speed FILES lib/common/*.c lib/compress/*.c lib/decompress/*.c INCLUDE lib
       HEADERS lib/zstd.h lib/zstd_errors.h LICENCES LICENSE
       DEFINE ZSTD_LEGACY_SUPPORT=0 ZSTD_TRACE=0 ZSTDLIB_VISIBLE= ZSTDERRORLIB_VISIBLE=)
if(x86)
  target_sources(zstd PRIVATE ${SOURCES}/zstd/lib/decompress/huf_decompress_amd64.S)
endif()

bundle(lz4 FOR speed FILES lib/*.c EXCEPT lz4file INCLUDE lib HEADERS lib/lz4*.h
       LICENCES lib/LICENSE DEFINE XXH_NAMESPACE=LZ4_ LZ4LIB_VISIBILITY=)
bundle(libdeflate FOR speed FILES lib/*.c lib/*/*.c HEADERS libdeflate.h LICENCES COPYING)
bundle(zlib FOR speed FILES *.c EXCEPT /gz INCLUDE . HEADERS zlib.h zconf.h LICENCES LICENSE
       DEFINE HAVE_HIDDEN)
bundle(bzip2 FOR speed FILES blocksort.c bzlib.c *compress.c *table.c huffman.c HEADERS bzlib.h
       LICENCES LICENSE)

# Without Snappy, which is C++; evflux has its own decoder.
bundle(blosc FOR speed FILES blosc/*.c EXCEPT -sse2 -avx2 HEADERS blosc/blosc.h blosc/blosc-export.h
       LICENCES LICENSE.txt LICENSES/BITSHUFFLE.txt LICENSES/FASTLZ.txt
       DEFINE HAVE_LZ4 HAVE_ZLIB HAVE_ZSTD)
target_link_libraries(blosc PRIVATE lz4 zlib zstd)
if(x86)
  foreach(level sse2 avx2)
    file(GLOB shuffles ${SOURCES}/blosc/blosc/*-${level}.c)
    set_source_files_properties(${shuffles} PROPERTIES COMPILE_OPTIONS -m${level})
    target_sources(blosc PRIVATE ${shuffles})
  endforeach()
  target_compile_definitions(blosc PRIVATE SHUFFLE_SSE2_ENABLED SHUFFLE_AVX2_ENABLED)
endif()
if(WIN32)
  # Blosc brings its own threads there, under the names of MinGW's.
  foreach(name die pthread_create pthread_cond_init pthread_cond_destroy pthread_cond_wait
               pthread_cond_signal pthread_cond_broadcast)
    target_compile_definitions(blosc PRIVATE ${name}=blosc_${name})
  endforeach()
  licence_from_header(blosc ${SOURCES}/blosc/blosc/win32/pthread.c "\n#")
endif()

bundle(yaml FOR size FILES src/*.c INCLUDE include HEADERS include/yaml.h LICENCES License
       DEFINE YAML_DECLARE_STATIC YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=2 YAML_VERSION_PATCH=5
              YAML_VERSION_STRING="0.2.5")

bundle(png FOR speed FILES png*.c EXCEPT pngtest HEADERS png.h pngconf.h LICENCES LICENSE
       DEFINE PNG_ARM_NEON_OPT=0)
target_link_libraries(png PRIVATE zlib)
configure_file(${SOURCES}/png/scripts/pnglibconf.h.prebuilt png/pnglibconf.h COPYONLY)
install(FILES ${PROJECT_BINARY_DIR}/png/pnglibconf.h DESTINATION include)

# For the C tests alone.
bundle(cmocka FOR size FILES src/cmocka.c INCLUDE include HEADERS include/cmocka.h
       DEFINE CMOCKA_STATIC HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H HAVE_STRUCT_TIMESPEC
              HAVE_GCC_THREAD_LOCAL_STORAGE HAVE_SNPRINTF HAVE_VSNPRINTF)

# zig links parts of its own run-time library, and on Windows of MinGW's.
if(ZIG_TARGET)
  get_filename_component(zig_home ${ZIG} REALPATH)
  get_filename_component(zig_home ${zig_home} DIRECTORY)
  install(FILES ${zig_home}/LICENSE DESTINATION licences/zig)
  if(WIN32)
    install(FILES ${zig_home}/lib/libc/mingw/COPYING DESTINATION licences/mingw-w64)
    licence_from_header(mingw-w64 ${zig_home}/lib/libc/include/any-windows-any/pthread.h "\n#")
  endif()
endif()
