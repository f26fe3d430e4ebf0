# The program; the library, for find_package(phisweep); and the Python package with its command.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries may lie outside the system's path, as those of a cluster's MPI do.
set_target_properties(phisweep_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS phisweep_program)
install(TARGETS phisweep phisweep_headers EXPORT phisweepTargets)
install(DIRECTORY include/phisweep TYPE INCLUDE REGEX compat/phisweep EXCLUDE)
install(DIRECTORY include/phisweep/compat/phisweep TYPE INCLUDE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/phisweep)
install(EXPORT phisweepTargets NAMESPACE phisweep:: DESTINATION ${package_folder})
configure_file(cmake/phisweepConfig.cmake.in phisweepConfig.cmake @ONLY)
write_basic_package_version_file(phisweepConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/phisweepConfig.cmake ${PROJECT_BINARY_DIR}/phisweepConfigVersion.cmake
        DESTINATION ${package_folder})

set(python_folder ${CMAKE_INSTALL_DATADIR}/phisweep/python)
install(DIRECTORY analysis/phisweep DESTINATION ${python_folder}
        PATTERN __pycache__ EXCLUDE PATTERN *.so EXCLUDE)
if(TARGET phisweep_native)
  set_target_properties(phisweep_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS phisweep_native DESTINATION ${python_folder}/phisweep)
endif()
install(DIRECTORY schema third-party DESTINATION ${CMAKE_INSTALL_DATADIR}/phisweep)
file(RELATIVE_PATH python_from_bin /${CMAKE_INSTALL_BINDIR} /${python_folder})
configure_file(cmake/phisweep-analyse.in install/phisweep-analyse @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/install/phisweep-analyse TYPE BIN)
