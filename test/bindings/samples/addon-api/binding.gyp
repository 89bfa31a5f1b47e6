{
  "targets": [
    {
      "target_name": "addon",
      "sources": ["addon.cc"],
      # The define decides, whatever the compiler's flags say.
      "cflags_cc!": ["-fno-exceptions"],
      "defines": ["NAPI_DISABLE_CPP_EXCEPTIONS"]
    }
  ]
}
