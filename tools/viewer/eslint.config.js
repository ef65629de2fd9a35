// Paths are from the repository's root, where the lint script runs eslint so that it reaches the tests too.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["tools/viewer/src/**"], languageOptions: { globals: globals.browser } },
  // Tests run in Node, and hand functions to the browser.
  {
    files: ["tests/viewer/**", "tools/bench/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
