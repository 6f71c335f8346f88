# What `cmake --install` and the .deb hold.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS darkling_cli)
install(TARGETS darkling EXPORT darkling)
install(DIRECTORY include/darkling TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# The library needs nothing else from its users, so its exported target is the whole package.
install(EXPORT darkling NAMESPACE darkling:: FILE darkling-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/darkling)
write_basic_package_version_file(darkling-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/darkling-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/darkling)

file(RELATIVE_PATH way_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/darkling.pc.in darkling.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/darkling.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

function(darkling_install_completion shell destination name)
  install(CODE "execute_process(COMMAND $<TARGET_FILE:darkling_cli> completion ${shell}
    OUTPUT_FILE ${PROJECT_BINARY_DIR}/completion.${shell} COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/completion.${shell} DESTINATION ${CMAKE_INSTALL_DATADIR}/${destination} RENAME ${name})
endfunction()
darkling_install_completion(bash bash-completion/completions darkling)
darkling_install_completion(fish fish/vendor_completions.d darkling.fish)

# The two libdarknet.so stay off the search path, since only the caller knows which one it needs.
if(DARKLING_DARKNET)
  install(TARGETS darknet)
  install(FILES compat/library/darknet_common.h DESTINATION ${CMAKE_INSTALL_LIBDIR}/darkling)
  foreach(fork alexeyab original)
    install(TARGETS darknet_${fork} DESTINATION ${CMAKE_INSTALL_LIBDIR}/darkling/${fork})
    install(FILES compat/library/${fork}/darknet.h DESTINATION ${CMAKE_INSTALL_LIBDIR}/darkling/${fork})
  endforeach()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME darkling)
set(CPACK_PACKAGE_CONTACT "The Darkling project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs and trains Darknet networks")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "YOLO detectors, classifiers and recurrent nets, on CPUs, OpenCL and CUDA.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS darknet)
# These are loaded only when they are needed.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, ffmpeg, libheif1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libclblast1, ocl-icd-libopencl1, openmpi-bin")
include(CPack)
