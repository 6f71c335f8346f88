add_library(darkling_server STATIC)
darkling_add_folders(darkling_server ../http .)
target_link_libraries(darkling_server PUBLIC darkling_inference PRIVATE darkling_engine dep::json dep::boost)
# The work is done in the library.
target_compile_options(darkling_server PRIVATE -O1)

include(${PROJECT_SOURCE_DIR}/web/embed.cmake)
darkling_embed(darkling_server serve.html page.css serve.css page.js serve.js)
