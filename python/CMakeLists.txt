find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(darkling_python STABLE_ABI NB_SUPPRESS_WARNINGS native.cpp options.cpp results.cpp deployment.cpp)
set_target_properties(darkling_python PROPERTIES UNITY_BUILD ON)
target_link_libraries(darkling_python PRIVATE darkling_core darkling_video darkling_server darkling_label)
target_link_options(darkling_python PRIVATE LINKER:--exclude-libs,ALL)
# nanobind's own sources are not held to this project's warnings.
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()

# With this folder's parent on PYTHONPATH, the package can be used without installing it.
set(package ${PROJECT_BINARY_DIR}/python/darkling)
set_target_properties(darkling_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
if(WIN32)
  # nanobind would ask this machine's Python.
  set_target_properties(darkling_python PROPERTIES SUFFIX .pyd)
endif()
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS darkling/*.py darkling/py.typed)
foreach(source ${sources})
  configure_file(${source} ${package}/ COPYONLY)
endforeach()
set(DARKLING_PYTHON_STUB "" CACHE FILEPATH "The _native.pyi of a native build, for a cross build")
if(DARKLING_PYTHON_STUB)
  configure_file(${DARKLING_PYTHON_STUB} ${package}/_native.pyi COPYONLY)
  add_custom_target(darkling_python_stub DEPENDS darkling_python)
else()
  # Imported apart from its package, which needs NumPy.
  nanobind_add_stub(darkling_python_stub MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package}
    PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub.patterns DEPENDS darkling_python)
endif()

if(SKBUILD)
  install(FILES ${package}/_native.pyi DESTINATION darkling)
  install(TARGETS darkling_python DESTINATION darkling)
  install(TARGETS darkling_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
  file(GLOB licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/nanobind)
endif()
