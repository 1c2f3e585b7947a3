# The extension module evflux._native. For a wheel it is installed beside the package's sources;
# otherwise <build>/python becomes a folder for PYTHONPATH, of links to those sources.
option(EVFLUX_PYTHON "Build the Python package" OFF)
if(NOT EVFLUX_PYTHON)
  return()
endif()

find_package(Python 3.9 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python package needs Python 3.9 or later with its headers:\n"
                      "  sudo apt-get install python3-dev")
endif()

set(package_sources ${CMAKE_CURRENT_LIST_DIR}/evflux)
set(package_folder ${PROJECT_BINARY_DIR}/python/evflux)

file(GLOB binding_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/binding/*.c)
set(topic_list "")
foreach(source IN LISTS binding_sources)
  if(source MATCHES "/topic_([a-z_]+)\\.c$")
    string(APPEND topic_list "PY_TOPIC(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT generated/topics.inc CONTENT "${topic_list}")

add_library(evflux_python MODULE ${binding_sources})
set_target_properties(evflux_python PROPERTIES PREFIX "" OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${package_folder})
# The limited API has had Py_buffer since 3.11.
if(Python_VERSION VERSION_GREATER_EQUAL 3.11)
  target_compile_definitions(evflux_python PRIVATE Py_LIMITED_API=0x030B0000)
  set_target_properties(evflux_python PROPERTIES SUFFIX .abi3.so)
else()
  set_target_properties(evflux_python PROPERTIES SUFFIX .${Python_SOABI}.so)
endif()
target_include_directories(evflux_python PRIVATE ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_BINARY_DIR}/generated)
target_include_directories(evflux_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(evflux_python PRIVATE evflux_static)
add_dependencies(evflux_python evflux_cli)

# Export the entry point alone, so that nothing meets the symbols of h5py's own libraries.
if(APPLE)
  target_link_options(evflux_python PRIVATE "LINKER:-undefined,dynamic_lookup"
                      "LINKER:-exported_symbol,_PyInit__native")
else()
  target_link_options(evflux_python PRIVATE "LINKER:--exclude-libs,ALL")
endif()

if(SKBUILD)
  # Libraries outside the system's folders, such as conda's, must still be found once installed.
  set_target_properties(evflux_python evflux_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS evflux_python LIBRARY DESTINATION evflux COMPONENT python)
  install(TARGETS evflux_cli RUNTIME DESTINATION evflux/bin COMPONENT python)
  return()
endif()

file(GLOB_RECURSE old_links ${package_folder}/*.py)
if(old_links)
  file(REMOVE ${old_links})
endif()
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${package_sources} ${package_sources}/*.py)
foreach(module IN LISTS modules)
  get_filename_component(folder ${package_folder}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${package_sources}/${module} ${package_folder}/${module} SYMBOLIC)
endforeach()
file(MAKE_DIRECTORY ${package_folder}/bin)
file(CREATE_LINK ../../../evflux ${package_folder}/bin/evflux SYMBOLIC)
