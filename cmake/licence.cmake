# LICENSE only names the licence. Packages carry its full text, which they take from the system.
find_file(DARKLING_LICENCE_TEXT NAMES Apache-2.0 Apache-2.0.txt
  PATHS /usr/share/common-licenses /usr/share/licenses/spdx NO_DEFAULT_PATH)
if(NOT DARKLING_LICENCE_TEXT)
  message(WARNING "The text of Apache-2.0 was not found, so packages will lack it; set DARKLING_LICENCE_TEXT")
elseif(SKBUILD)
  install(FILES ${DARKLING_LICENCE_TEXT} DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
elseif(PROJECT_IS_TOP_LEVEL)
  include(GNUInstallDirs)
  install(FILES ${DARKLING_LICENCE_TEXT} TYPE DOC)
endif()
