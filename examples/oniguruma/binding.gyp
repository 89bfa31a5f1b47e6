{
  "variables": { "onig": "node_modules/oniguruma/deps/onig" },
  "targets": [
    {
      "target_name": "regex",
      # Outside this repository: "<!(node -p \"require('parapet/include')\")" in place of the first.
      "include_dirs": ["../../include", "<(onig)"],
      "cflags_c": ["-std=gnu99", "-w"],
      "cflags_cc": ["-std=c++20", "-Werror=unused-result"],
      "cflags_cc!": ["-std=gnu++17"],
      "cflags": ["-fvisibility=hidden"],
      "actions": [
        {
          "action_name": "add_poll",
          "inputs": ["add-poll.js", "<(onig)/regexec.c"],
          "outputs": ["<(INTERMEDIATE_DIR)/regexec.c"],
          "action": ["node", "<@(_inputs)", "<@(_outputs)"],
          "process_outputs_as_sources": 1
        }
      ],
      "sources": [
        "regex.cc",
        "<(onig)/regcomp.c",
        "<(onig)/regenc.c",
        "<(onig)/regerror.c",
        "<(onig)/regparse.c",
        "<(onig)/regsyntax.c",
        "<(onig)/st.c",
        "<(onig)/enc/ascii.c",
        "<(onig)/enc/unicode.c",
        "<(onig)/enc/utf8.c"
      ]
    }
  ]
}
