# Each test_*.c is one cmocka program, and may use the library's internal headers.
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE evflux_static evflux_cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu)
  target_compile_definitions(test_os PRIVATE EVF_TESTS_UNDER_QEMU)
endif()
