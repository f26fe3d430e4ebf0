# add_layer(NAME) makes the target phisweep_NAME from src/NAME and include/phisweep/detail/NAME.
#   HEADERS  the public headers that belong to the layer
#   HOT      sources that get full optimisation; the others build much faster without it
#   EXCEPT   sources that another target compiles
function(add_layer layer)
  cmake_parse_arguments(arg "" "" "HEADERS;HOT;EXCEPT" ${ARGN})
  set(folder ${PROJECT_SOURCE_DIR}/src/${layer})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(kind HOT EXCEPT)
    list(TRANSFORM arg_${kind} PREPEND ${folder}/)
    set(${kind})
    if(arg_${kind})
      file(GLOB ${kind} ${arg_${kind}})
    endif()
  endforeach()
  list(REMOVE_ITEM sources ${EXCEPT} "")
  add_library(phisweep_${layer} OBJECT ${sources})
  target_link_libraries(phisweep_${layer} PRIVATE phisweep_options OpenMP::OpenMP_CXX)
  target_compile_options(phisweep_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
  set_target_properties(phisweep_${layer} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(${HOT} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
  check_includes(${layer} ${folder} ${arg_HEADERS})
endfunction()

# Makes the layer's target fail to build if one of its files includes a later layer's header.
function(check_includes layer folder)
  set(public ${PROJECT_SOURCE_DIR}/include/phisweep)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.?pp ${folder}/*.cu ${folder}/*.cuh
       ${public}/detail/${layer}/*.hpp)
  set_property(GLOBAL APPEND PROPERTY allowed_includes ${layer}/ phisweep/detail/${layer}/)
  foreach(header ${ARGN})
    list(APPEND files ${public}/${header})
    set_property(GLOBAL APPEND PROPERTY allowed_includes phisweep/${header})
  endforeach()
  get_property(allowed GLOBAL PROPERTY allowed_includes)
  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${layer}.includes)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${files} ${script} VERBATIM
    COMMENT "Checking the includes of the layer ${layer}"
    COMMAND ${CMAKE_COMMAND} -Dlayer=${layer} "-Dfiles=${files}" "-Dallowed=${allowed}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp})
  target_sources(phisweep_${layer} PRIVATE ${stamp})
endfunction()

function(objects_of result)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_OBJECTS:phisweep_\\1>")
  set(${result} ${ARGN} PARENT_SCOPE)
endfunction()
