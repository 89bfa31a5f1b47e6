{
  "target_defaults": {
    "include_dirs": ["<!(node -p \"require('parapet/include')\")"],
    "cflags_cc": ["-std=c++20", "-Werror=unused-result"],
    "cflags_cc!": ["-std=gnu++17"],
    "xcode_settings": { "CLANG_CXX_LANGUAGE_STANDARD": "c++20" }
  },
  "targets": [
    { "target_name": "safe_napi", "sources": ["napi.cc"] },
    { "target_name": "safe_v8", "sources": ["v8.cc"] }
  ]
}
