# Installs the program, both libraries, the headers, and the files for find_package and pkg-config.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(evflux_shared PROPERTIES EXPORT_NAME evflux)
set_target_properties(evflux_static PROPERTIES EXPORT_NAME static)
set_target_properties(evflux_dependencies PROPERTIES EXPORT_NAME dependencies)
install(TARGETS evflux_shared evflux_static evflux_dependencies EXPORT evflux
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS evflux_cli)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(bundle_prefix)
  install(DIRECTORY ${bundle_prefix}/licences TYPE DOC PATTERN cmocka EXCLUDE)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/evflux)
install(EXPORT evflux NAMESPACE evflux:: FILE evfluxConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(evfluxConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/evfluxConfigVersion.cmake DESTINATION ${package_folder})

# The static library must meet the libraries that it was compiled for, so they go by their paths.
get_target_property(pc_private_libraries evflux_dependencies INTERFACE_LINK_LIBRARIES)
list(TRANSFORM pc_private_libraries PREPEND -l REGEX "^[a-z]")
list(JOIN pc_private_libraries " " pc_private_libraries)
# Relative to the file's own place, so that `cmake --install --prefix` and moved trees work.
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_include_folder ${pc_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/evflux.pc.in evflux.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/evflux.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
