# What is particular to Windows, with MinGW-w64. linux.cmake has the same names.
set(zlib_archive zlibstatic)

# Windows has no libcurl, so one comes along. It trusts the system's certificates.
set(own_curl BUILD OPTIONS -DBUILD_SHARED_LIBS=ON -DCURL_USE_SCHANNEL=ON -DENABLE_UNICODE=ON -DCURL_ZLIB=OFF)
foreach(extra BUILD_CURL_EXE BUILD_EXAMPLES BUILD_LIBCURL_DOCS BUILD_MISC_DOCS CURL_BROTLI CURL_USE_LIBPSL CURL_USE_LIBSSH2
    CURL_ZSTD PICKY_COMPILER USE_LIBIDN2 USE_NGHTTP2)
  list(APPEND own_curl -D${extra}=OFF)
endforeach()
list(APPEND own_curl -DCURL_DISABLE_LDAP=ON -DCMAKE_UNITY_BUILD=ON)

add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX NOGDI UTF8PROC_STATIC YAML_CPP_STATIC_DEFINE)
# GCC does not align this system's stack for AVX, so no move may rely on that. Whole folders are large units.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wa$<COMMA>-muse-unaligned-vector-move$<COMMA>-mbig-obj>")
# Nothing need be installed beside it. The stack is as large as on Linux.
add_link_options(-static LINKER:--stack,8388608)
link_libraries(ws2_32 mswsock)

function(darkling_export_only target map)
  target_link_options(${target} PRIVATE LINKER:--export-all-symbols LINKER:--version-script=${map})
  set_target_properties(${target} PROPERTIES PREFIX "")
endfunction()

enable_language(RC)
function(darkling_make_program target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/platform/windows/programs/program.rc)
endfunction()
