# What is fetched in place of a missing library: a file of Debian's pool, and its SHA-256. The pool is used because
# one address serves them all, and its snapshots never change.
set(pin_boost b/boost1.83/libboost1.83-dev_1.83.0-4.2_amd64.deb
  1f11fc6fb2ffe9378a0f0ebc8f2fd9223fb958b4a40bb9381c67a8857d947ca3)
set(pin_clblast c/clblast/clblast_1.6.3.orig.tar.gz
  c05668c7461e8440fce48c9f7a8966a6f9e0923421acd7c0357ece9b1d83f20e)
set(pin_cli11 c/cli11/cli11_2.4.1+ds.orig.tar.xz
  0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292)
set(pin_cpuinfo c/cpuinfo/cpuinfo_0.0~git20250327.39ea79a.orig.tar.xz
  2a10028948f7f0663c56cc34405484391ee3d7ccdf09fe51d73897937b99d9d4)
set(pin_curl c/curl/curl_8.14.1.orig.tar.gz
  6766ada7101d292b42b8b15681120acd68effa4a9660935853cf6d61f0d984d4)
set(pin_dejavu f/fonts-dejavu/fonts-dejavu-core_2.37-8_all.deb
  86635b3d25b3655fc11cb3ecc3af59f0bf19643b02b94f2de48bd10253cdba12)
set(pin_fmt f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
  7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17)
set(pin_gif g/giflib/giflib_5.2.2.orig.tar.gz
  be7ffbd057cadebe2aa144542fd90c6838c6a083b5e8a9048b8ee3b66b29d5fb)
set(pin_googletest g/googletest/googletest_1.16.0.orig.tar.gz
  2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01)
set(pin_heif libh/libheif/libheif_1.15.1.orig.tar.gz
  28d5a376fe7954d2d03453f983aaa0b7486f475c27c7806bda31df9102325556)
set(pin_highway h/highway/highway_1.2.0.orig.tar.gz
  7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343)
set(pin_jpeg libj/libjpeg-turbo/libjpeg-turbo_2.1.5.orig.tar.gz
  254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c)
set(pin_json n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
  0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406)
set(pin_md libm/libmd/libmd_1.1.0.orig.tar.xz
  1bd6aa42275313af3141c7cf2e5b964e8b1fd488025caf2f971f43b00776b332)
set(pin_onnx o/onnx/onnx_1.17.0.orig.tar.gz
  8d5e983c36037003615e5a02d36b18fc286541bf52de1a78f6cf9f32005a820e)
set(pin_opencl k/khronos-opencl-headers/khronos-opencl-headers_3.0~2024.10.24.orig.tar.gz
  159f2a550592bae49859fee83d372acd152328fdf95c0dcd8b9409f8fad5db93)
set(pin_png libp/libpng1.6/libpng1.6_1.6.48.orig.tar.gz
  b17e99026055727e8cba99160c3a9a7f9af788e9f786daeadded5a42243f1dd0)
set(pin_protobuf p/protobuf/protobuf_3.21.12.orig.tar.gz
  930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53)
set(pin_pugixml p/pugixml/pugixml_1.14.orig.tar.gz
  610f98375424b5614754a6f34a491adbddaaec074e9044577d965160ec103d2e)
set(pin_stb libs/libstb/libstb_0.0~git20241109.5c20573+ds.orig.tar.xz
  a3a5820445a7dd063516bb542a5cd54ced8efc9c5a30bfbaae1bab6dec2c1a74)
set(pin_tiff t/tiff/tiff_4.7.0.orig.tar.bz2
  2b8b5c4e79cb2a4651796602e45d6179b7f18bc283feab417b8e881ef7e81862)
set(pin_utf8proc u/utf8proc/utf8proc_2.9.0.orig.tar.gz
  18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1)
set(pin_webp libw/libwebp/libwebp_1.5.0.orig.tar.gz
  7d6fab70cf844bf6769077bd5d7a74893f8ffd4dfb42861745750c63c2a5c92c)
set(pin_yaml y/yaml-cpp/yaml-cpp_0.8.0+dfsg.orig.tar.xz
  32c85a5f36633a9005b20261b35fccb0d8ec69e9ef16c67de7d5d007944e3709)
set(pin_yyjson y/yyjson/yyjson_0.10.0+ds.orig.tar.xz
  ae6fde69a193e10afab426ef13f113d6903446405f9db9ee98bfb572bd6c961a)
set(pin_zip libz/libzip/libzip_1.11.3.orig.tar.xz
  9509d878ba788271c8b5abca9cfde1720f075335686237b7e9a9e7210fe67c1b)
set(pin_zlib z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
  60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb)
