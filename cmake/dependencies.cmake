# Gathers the system's libraries, or the bundled ones, in the target evflux_dependencies.
#
# Order of search: CMAKE_PREFIX_PATH, an active conda environment that has HDF5, pkg-config, the
# system, then any conda environment and Homebrew. A conda environment without HDF5 comes late
# because its zstd or libpng would otherwise mix with the system's other libraries.
set(EVFLUX_LIBRARIES system CACHE STRING "system, bundled, or auto: bundled if any is missing")
if(NOT EVFLUX_LIBRARIES MATCHES "^(system|bundled|auto)$")
  message(FATAL_ERROR "EVFLUX_LIBRARIES is '${EVFLUX_LIBRARIES}', not system, bundled or auto")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/bundled.cmake)

find_package(PkgConfig QUIET)
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS "$ENV{CONDA_PREFIX}/include/hdf5.h")
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()
list(APPEND CMAKE_SYSTEM_PREFIX_PATH $ENV{CONDA_PREFIX} $ENV{HOMEBREW_PREFIX} /opt/homebrew)

# Adds `name`, a row of packages.txt, to needed_libraries, and perhaps to missing_libraries.
# `module` is pkg-config's name, and the rest are the names of the library's file.
function(evflux_find_library name module header)
  set(needed_libraries ${needed_libraries} ${name} PARENT_SCOPE)
  if(EVFLUX_LIBRARIES STREQUAL bundled)
    return()
  endif()
  if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT ${name}_LIBRARY)
    pkg_check_modules(hint_${name} QUIET ${module})
  endif()
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${hint_${name}_INCLUDE_DIRS}
            PATH_SUFFIXES hdf5/serial)
  find_library(${name}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR HINTS ${hint_${name}_LIBRARY_DIRS})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    set(missing_libraries ${missing_libraries} ${name} PARENT_SCOPE)
  endif()
endfunction()

# Stops with the lines that install all of missing_libraries, and then the arguments.
function(evflux_stop_for_missing)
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
          "For libraries in another place, set CMAKE_PREFIX_PATH.\n" ${ARGN})
endfunction()

# Each comes before those that it uses, for the static ones.
set(needed_libraries "")
set(missing_libraries "")
evflux_find_library(hdf5 hdf5 hdf5.h hdf5_serial hdf5)
evflux_find_library(blosc blosc blosc.h blosc)
evflux_find_library(zstd libzstd zstd.h zstd)
evflux_find_library(lz4 liblz4 lz4frame.h lz4)
evflux_find_library(libdeflate libdeflate libdeflate.h deflate)
evflux_find_library(png libpng png.h png16 png)
evflux_find_library(zlib zlib zlib.h z)
evflux_find_library(yaml yaml-0.1 yaml.h yaml)
evflux_find_library(sqlite sqlite3 sqlite3.h sqlite3)
evflux_find_library(bzip2 bzip2 bzlib.h bz2)
if(EVFLUX_TESTS)
  evflux_find_library(cmocka cmocka cmocka.h cmocka)
endif()

if(hdf5_INCLUDE_DIR AND NOT EVFLUX_LIBRARIES STREQUAL bundled)
  file(STRINGS ${hdf5_INCLUDE_DIR}/H5public.h hdf5_version
       REGEX "^#define H5_VERS_(MAJOR|MINOR|RELEASE) ")
  list(TRANSFORM hdf5_version REPLACE "^#define [A-Z5_]+ +([0-9]+).*" "\\1")
  list(JOIN hdf5_version "." hdf5_version)
  # H5Pset_file_locking came with 1.10.7 and 1.12.1.
  if(hdf5_version VERSION_LESS 1.10.7 OR hdf5_version VERSION_EQUAL 1.12.0)
    set(too_old "HDF5 ${hdf5_version} in ${hdf5_INCLUDE_DIR} is too old.")
    if(EVFLUX_LIBRARIES STREQUAL system)
      message(FATAL_ERROR "${too_old} For a newer one:\n  conda install -c conda-forge hdf5\n"
              "then build in a new folder. Or set EVFLUX_LIBRARIES=bundled.")
    endif()
    list(APPEND missing_libraries hdf5)
  endif()
endif()

if(missing_libraries AND EVFLUX_LIBRARIES STREQUAL system)
  evflux_stop_for_missing("To download and build them instead, set EVFLUX_LIBRARIES=bundled.")
elseif(missing_libraries OR EVFLUX_LIBRARIES STREQUAL bundled)
  evflux_provide_bundle()
  if(bundle_failure AND missing_libraries)
    evflux_stop_for_missing("${too_old}" "They cannot be built from source: ${bundle_failure}.")
  elseif(bundle_failure)
    message(FATAL_ERROR "The bundled libraries cannot be built: ${bundle_failure}.")
  endif()
  foreach(name IN LISTS needed_libraries)
    set(${name}_INCLUDE_DIR ${bundle_prefix}/include)
    set(${name}_LIBRARY ${bundle_prefix}/lib/${name}.a)
  endforeach()
endif()

add_library(evflux_dependencies INTERFACE)
add_library(evflux_cmocka INTERFACE)
foreach(name IN LISTS needed_libraries)
  set(target evflux_dependencies)
  if(name STREQUAL cmocka)
    set(target evflux_cmocka)
  endif()
  target_include_directories(${target} SYSTEM INTERFACE $<BUILD_INTERFACE:${${name}_INCLUDE_DIR}>)
  target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
endforeach()
target_link_libraries(evflux_dependencies INTERFACE -pthread m ${CMAKE_DL_LIBS})
if(bundle_prefix AND WIN32)
  target_compile_definitions(evflux_dependencies INTERFACE $<BUILD_INTERFACE:YAML_DECLARE_STATIC>)
  target_compile_definitions(evflux_cmocka INTERFACE CMOCKA_STATIC)
  target_link_libraries(evflux_dependencies INTERFACE shlwapi ws2_32)
endif()
