# darkling_embed(TARGET FILE...) lets the target's sources include files of this folder as string literals:
#
#   constexpr std::string_view kStyle =
#   #include "web/serve.css.inc"
#       ;
include_guard()

# Gives the target a file of any kind, as the C array `name`.
function(darkling_embed_bytes target name file)
  set(source ${PROJECT_BINARY_DIR}/generated/${name}.c)
  if(${file} IS_NEWER_THAN ${source})
    file(READ ${file} digits HEX)
    string(REGEX REPLACE ".." "0x\\0," bytes ${digits})
    file(WRITE ${source} "const unsigned char ${name}[] = {${bytes}};\n")
  endif()
  add_library(${name} STATIC ${source})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${target} PRIVATE ${name})
endfunction()

function(darkling_embed target)
  foreach(name ${ARGN})
    set(file ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/web/${name}.inc CONTENT "R\"web(@text@)web\"" @ONLY)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
