# darkling_embed(TARGET FILE...) lets the target's sources include files of this folder as string literals:
#
#   constexpr std::string_view kStyle =
#   #include "web/serve.css.inc"
#       ;
include_guard()

function(darkling_embed target)
  foreach(name ${ARGN})
    set(file ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/web/${name}.inc CONTENT "R\"web(@text@)web\"" @ONLY)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
