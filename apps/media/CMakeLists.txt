add_library(darkling_media STATIC)
darkling_add_folders(darkling_media .)
target_include_directories(darkling_media PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(darkling_media PUBLIC darkling_inference PRIVATE darkling_engine)

# Only the headers are used here; the libraries are loaded with the first video.
pkg_check_modules(FFMPEG QUIET libavcodec>=59 libavdevice libavformat libavutil libswscale)
if(FFMPEG_FOUND)
  darkling_add_folders(darkling_media ffmpeg)
  target_include_directories(darkling_media SYSTEM PRIVATE ${FFMPEG_INCLUDE_DIRS})
  # Some of their functions carry attributes, which their types lose.
  target_compile_options(darkling_media PRIVATE -Wno-ignored-attributes)
else()
  message(WARNING "FFmpeg's headers were not found, so the programs will not read or write video")
  darkling_add_folders(darkling_media absent)
endif()
