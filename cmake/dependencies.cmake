# Finds the system's libraries, and gathers them in the target evflux_dependencies.
#
# Order of search: CMAKE_PREFIX_PATH, an active conda environment that has HDF5, pkg-config, the
# system, then any conda environment and Homebrew. A conda environment without HDF5 comes late
# because its zstd or libpng would otherwise mix with the system's other libraries.
find_package(PkgConfig QUIET)
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS "$ENV{CONDA_PREFIX}/include/hdf5.h")
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()
list(APPEND CMAKE_SYSTEM_PREFIX_PATH $ENV{CONDA_PREFIX} $ENV{HOMEBREW_PREFIX} /opt/homebrew)

# Adds a library to `target`, or its name to missing_libraries. `name` is a row of packages.txt,
# `module` is pkg-config's name, and the rest are the names of the library's file.
function(evflux_find_library target name module header)
  if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT ${name}_LIBRARY)
    pkg_check_modules(hint_${name} QUIET ${module})
  endif()
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${hint_${name}_INCLUDE_DIRS}
            PATH_SUFFIXES hdf5/serial)
  find_library(${name}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR HINTS ${hint_${name}_LIBRARY_DIRS})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    target_include_directories(${target} SYSTEM INTERFACE $<BUILD_INTERFACE:${${name}_INCLUDE_DIR}>)
    target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
  else()
    set(missing_libraries ${missing_libraries} ${name} PARENT_SCOPE)
  endif()
endfunction()

# Stops with the lines that install all of missing_libraries.
function(evflux_stop_if_missing)
  if(NOT missing_libraries)
    return()
  endif()
  foreach(name IN LISTS missing_libraries)
    file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/packages.txt row REGEX "^${name} ")
    string(REGEX MATCH "([^ ]+) +([^ ]+) +([^ ]+)$" cells "${row}")
    string(APPEND apt " ${CMAKE_MATCH_1}")
    string(APPEND conda " ${CMAKE_MATCH_2}")
    string(APPEND brew " ${CMAKE_MATCH_3}")
  endforeach()
  foreach(manager apt conda brew)
    string(REPLACE "," " " ${manager} "${${manager}}")
  endforeach()
  list(JOIN missing_libraries ", " names)
  message(FATAL_ERROR "Missing libraries: ${names}. Install them with one of:\n"
          "  sudo apt-get install${apt}\n"
          "  conda install -c conda-forge${conda}\n"
          "  brew install${brew}\n"
          "For libraries in another place, set CMAKE_PREFIX_PATH.")
endfunction()

add_library(evflux_dependencies INTERFACE)
evflux_find_library(evflux_dependencies hdf5 hdf5 hdf5.h hdf5_serial hdf5)
evflux_find_library(evflux_dependencies blosc blosc blosc.h blosc)
evflux_find_library(evflux_dependencies zstd libzstd zstd.h zstd)
evflux_find_library(evflux_dependencies lz4 liblz4 lz4frame.h lz4)
evflux_find_library(evflux_dependencies libdeflate libdeflate libdeflate.h deflate)
evflux_find_library(evflux_dependencies zlib zlib zlib.h z)
evflux_find_library(evflux_dependencies yaml yaml-0.1 yaml.h yaml)
evflux_find_library(evflux_dependencies png libpng png.h png16 png)
evflux_find_library(evflux_dependencies sqlite sqlite3 sqlite3.h sqlite3)
evflux_find_library(evflux_dependencies bzip2 bzip2 bzlib.h bz2)
target_link_libraries(evflux_dependencies INTERFACE -pthread m ${CMAKE_DL_LIBS})
if(EVFLUX_TESTS)
  add_library(evflux_cmocka INTERFACE)
  evflux_find_library(evflux_cmocka cmocka cmocka cmocka.h cmocka)
endif()
evflux_stop_if_missing()

file(STRINGS ${hdf5_INCLUDE_DIR}/H5public.h hdf5_version
     REGEX "^#define H5_VERS_(MAJOR|MINOR|RELEASE) ")
list(TRANSFORM hdf5_version REPLACE "^#define [A-Z5_]+ +([0-9]+).*" "\\1")
list(JOIN hdf5_version "." hdf5_version)
# H5Pset_file_locking came with 1.10.7 and 1.12.1.
if(hdf5_version VERSION_LESS 1.10.7 OR hdf5_version VERSION_EQUAL 1.12.0)
  message(FATAL_ERROR "HDF5 ${hdf5_version} in ${hdf5_INCLUDE_DIR} is too old. For a newer one:\n"
          "  conda install -c conda-forge hdf5\nthen build in a new folder.")
endif()
