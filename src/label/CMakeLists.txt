add_library(darkling_label STATIC)
darkling_add_folders(darkling_label .)
target_link_libraries(darkling_label PUBLIC darkling_core PRIVATE darkling_engine darkling_server darkling_video dep::json)
# The work is done in the library.
target_compile_options(darkling_label PRIVATE -O1)

include(${PROJECT_SOURCE_DIR}/web/embed.cmake)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/web ${PROJECT_SOURCE_DIR}/web/label/*)
darkling_embed(darkling_label page.css page.js ${files})
