# Links the program to HDF5's archive, where there is one that needs nothing beyond the codecs.
# Debian's shared libhdf5 loads curl and some thirty libraries behind it, which is most of the
# program's start-up. The libraries always use the shared one: the archive is not built for them.
string(REGEX REPLACE "\\.so$" ".a" hdf5_archive "${hdf5_LIBRARY}")
if(NOT EVFLUX_STATIC_HDF5 OR hdf5_archive STREQUAL hdf5_LIBRARY OR NOT EXISTS "${hdf5_archive}")
  return()
endif()
find_library(szip_LIBRARY sz)
set(hdf5_archive_libraries ${hdf5_archive})
if(szip_LIBRARY)
  list(APPEND hdf5_archive_libraries ${szip_LIBRARY})
endif()

include(CheckCSourceCompiles)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_INCLUDES ${hdf5_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${hdf5_archive_libraries} ${zlib_LIBRARY} -pthread m ${CMAKE_DL_LIBS})
check_c_source_compiles("#include <hdf5.h>
  int main(void) { return H5Dopen2(H5Fopen(\"\", 0, H5Pcreate(H5P_FILE_ACCESS)), \"\", 0) < 0; }"
  EVFLUX_HDF5_ARCHIVE_LINKS)
cmake_pop_check_state()
if(EVFLUX_HDF5_ARCHIVE_LINKS)
  target_link_libraries(evflux_cli PRIVATE ${hdf5_archive_libraries})
  target_link_options(evflux_cli PRIVATE LINKER:--as-needed)
endif()
