# What is particular to Linux. windows.cmake has the same names.
set(zlib_archive z)

# Hides all of a shared library's symbols but those that the map lets through.
function(darkling_export_only target map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:--no-undefined)
endfunction()

function(darkling_make_program target)
endfunction()
